"""The node agent: it resets connections that hang on a pod whose node is silent."""
