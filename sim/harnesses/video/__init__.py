"""The video core's harness and benches."""
