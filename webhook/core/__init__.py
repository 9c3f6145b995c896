"""What every subject builds on: findings, settings, views of objects, YAML with positions."""
