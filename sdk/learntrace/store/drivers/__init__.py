"""The bulk paths: the operations of `Transaction`, faster on one driver."""
