"""The jobs behind the commands: each joins readers, a runner, the core and tracking."""
