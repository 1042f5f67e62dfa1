"""The text headers that say how a raw file is laid out."""
