"""The network core's harness and benches."""
