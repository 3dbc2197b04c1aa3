"""The native code under AddressSanitizer, UndefinedBehaviorSanitizer and ThreadSanitizer."""
