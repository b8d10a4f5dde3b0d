"""One thin function for each DVC stage: load the earlier artifacts, take a step, save."""
