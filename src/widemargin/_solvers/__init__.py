"""From a problem to its solution and the proof that it is one."""
