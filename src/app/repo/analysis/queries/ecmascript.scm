; What JavaScript and TypeScript share.

(class_declaration name: (_) @name) @class
(variable_declarator name: (identifier) @name value: (class)) @class
(export_statement "default" @name value: (class)) @class
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(class_body (method_definition name: (_) @name) @function)
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)]) @function
(export_statement "default" @name value: [(arrow_function) (function_expression)]) @function
((assignment_expression
  left: (member_expression object: (_) @_object property: (_) @name)
  right: [(arrow_function) (function_expression)]) @function
  (#any-of? @_object "exports" "module.exports"))
((assignment_expression
  left: (member_expression
    object: (member_expression object: (identifier) @owner property: (_) @_property)
    property: (_) @name)
  right: [(arrow_function) (function_expression)]) @function
  (#eq? @_property "prototype"))
((assignment_expression
  left: (member_expression object: (identifier) @owner property: (_) @name)
  right: [(arrow_function) (function_expression)]) @function
  (#not-any-of? @owner "module" "exports"))
((assignment_expression left: (_) @_left right: (function_expression name: (_) @name @import.main)) @function
  (#eq? @_left "module.exports"))
((assignment_expression
  left: (member_expression property: (_) @name @import.main) @_left
  right: [(arrow_function) (function_expression !name)]) @function
  (#eq? @_left "module.exports"))
((assignment_expression
  left: (_) @_left
  right: (object
    [(method_definition name: (_) @name) (pair key: (_) @name value: [(arrow_function) (function_expression)])] @function))
  (#eq? @_left "module.exports"))
((variable_declarator
  name: (identifier) @name
  value: (call_expression
    function: (_) @_call
    arguments: (arguments . [(arrow_function) (function_expression) (call_expression)]))) @function
  (#match? @_call "(^|[.])(forwardRef|memo|observer)$"))
(assignment_expression right: (class name: (_) @name) @class)
[(arrow_function) (function_expression) (generator_function) (class_static_block)] @opaque
(object [(method_definition) (pair)] @opaque)
(arguments (class) @opaque)

(import_statement (import_clause (identifier) @import.default) source: (_) @import.from)
(import_statement (import_clause (namespace_import (identifier) @import.alias)) source: (_) @import.from)
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @import.name alias: (_)? @import.alias)))
  source: (_) @import.from)
(export_statement
  (export_clause (export_specifier name: (_) @import.name alias: (_)? @import.alias))
  source: (_) @import.from)
(export_statement (export_clause (export_specifier name: (_) @import.name alias: (_) @import.alias)) !source)
(export_statement "*" @import.all source: (_) @import.from)
(export_statement (namespace_export (identifier) @import.alias) source: (_) @import.from)
(export_statement "default" [value: (identifier) @import.main declaration: (_ name: (_) @import.main)])
((assignment_expression left: (_) @_left right: [(identifier) @import.main (class name: (_) @import.main)])
  (#eq? @_left "module.exports"))
((variable_declarator
  name: [
    (identifier) @import.alias
    (object_pattern (shorthand_property_identifier_pattern) @import.name)
    (object_pattern (pair_pattern key: (_) @import.name value: (identifier) @import.alias))
  ]
  value: (call_expression function: (identifier) @_call arguments: (arguments . (string) @import.from)))
  (#eq? @_call "require"))

(call_expression function: (identifier) @reference)
(new_expression constructor: (identifier) @reference)
(member_expression) @reference
(arguments (identifier) @reference)
(binary_expression operator: "instanceof" right: (_) @reference)
(decorator [(identifier) (member_expression)] @reference)

(variable_declarator name: (identifier) @local)
(variable_declarator name: (identifier) @local value: (new_expression constructor: (_) @typed))
(arrow_function parameter: (identifier) @local)
(for_in_statement left: (identifier) @local)
(shorthand_property_identifier_pattern) @local
(array_pattern (identifier) @local)
(rest_pattern (identifier) @local)
(pair_pattern value: (identifier) @local)
(catch_clause parameter: (identifier) @local)
(assignment_pattern left: (identifier) @local)

(assignment_expression
  left: (member_expression object: (this) property: (_) @field)
  right: [(identifier) @typed (new_expression constructor: (_) @typed)])
