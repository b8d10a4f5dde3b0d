"""pandera schemas."""
