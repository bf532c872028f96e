"""What the trainers of language models and of agents share."""
