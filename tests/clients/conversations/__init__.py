"""The same two conversations, in each provider's dialect.

Each module has `own_tools` and `special_tools`. They make the model's turns as the SDK's response
objects, and pass them through `dump`, as an application does before it stores them.
"""
