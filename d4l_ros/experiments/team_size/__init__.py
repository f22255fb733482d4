"""Large teams on a slow radio."""
