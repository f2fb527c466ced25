; A tag in small letters is HTML's.
((jsx_opening_element name: (_) @reference) (#match? @reference "^[A-Z]|[.]"))
((jsx_self_closing_element name: (_) @reference) (#match? @reference "^[A-Z]|[.]"))
(jsx_expression (identifier) @reference)
