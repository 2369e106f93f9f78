"""The public functions and classes, which `tracewh` exports."""
