"""Knowledge tracing for learning platforms: record each answer, and read back what to teach next.

Names are loaded on first use, so importing this costs the host almost nothing.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
