"""Programs name decord's errors by their place in this package."""
