"""From a slide to samples: its cores, footprints and drawn regions."""
