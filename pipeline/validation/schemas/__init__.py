"""Load pandera schemas, and check tables against them without changing anything."""
