"""Jobs, their results and their subtasks."""
