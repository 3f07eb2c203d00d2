"""What every layer needs: errors, argument checks, limits, options and the compiled core."""
