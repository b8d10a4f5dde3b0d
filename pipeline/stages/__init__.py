"""One thin function per DVC stage: load, call, save."""
