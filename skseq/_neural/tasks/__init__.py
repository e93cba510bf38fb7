"""What a network learns. `base.Task` is what the trainer needs; each other module has one task."""
