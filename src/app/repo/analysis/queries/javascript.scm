(field_definition property: (_) @name value: [(arrow_function) (function_expression)]) @function
(class_heritage [(identifier) (member_expression)] @base)
(formal_parameters (identifier) @local)
(field_definition property: (_) @field value: (new_expression constructor: (_) @typed))
