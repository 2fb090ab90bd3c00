"""The experiments of Haq, Jackson and Edge 2008."""
