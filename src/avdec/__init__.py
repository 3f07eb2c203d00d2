"""The audio and video decoder for machine learning."""
