"""From saved predictions to scores, intervals and tests."""
