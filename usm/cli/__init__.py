"""The command line: arguments, progress and messages. Heavy imports wait until a command runs."""
