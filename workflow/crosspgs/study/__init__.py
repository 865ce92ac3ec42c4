"""The steps of each analysis, as the workflow runs them."""
