"""From what a teacher pastes or uploads to rows of problems and keys."""
