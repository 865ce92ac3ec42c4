"""Maps of ancestry: building one, projecting people onto it, and labelling them."""
