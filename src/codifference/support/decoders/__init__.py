"""From files to pixels. Each format has one decoder, and none is tried after another fails.

An `InputError` here is a sentence that lacks only the file's name. Any other error means damage.
"""
