"""How each part of the default model is learned."""
