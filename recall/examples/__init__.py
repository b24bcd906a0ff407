"""Model-written examples of what people type, which stand in for lists of filler words in any language.

Null prompts need no memory, whoever types them, and memory prompts do. Follow-ups do if the prompt before them did.
The notes are a store of no one's, against which a model's cosines can be read.
No data set's prompt is among them.
"""
