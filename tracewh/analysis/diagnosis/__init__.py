"""Why a run is slow."""
