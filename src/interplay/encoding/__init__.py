"""Raw columns to small integer codes or Boolean inputs."""
