"""Each module draws one kind of thing. `listing.LAYERS` lists them."""
