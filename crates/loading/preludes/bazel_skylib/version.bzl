"""The release of skylib whose interface this prelude has."""

version = "1.8.1"
