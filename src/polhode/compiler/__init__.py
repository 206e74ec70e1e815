"""From plain mathematics to machine code: trace, differentiate, emit, cache. It knows no physics."""
