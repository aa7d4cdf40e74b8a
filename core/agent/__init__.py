"""From words to skills: the grammar, habits, and a model's proposals."""
