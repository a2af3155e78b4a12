# Compiles a target's files a dozen at a time. Most of a file's time goes into the headers and the
# templates that it shares with its neighbours, so a whole build takes half as long.

# The names that a source declares in its first column, which is to say at namespace scope.
function(pixweld_declared_names text result)
  # A CMake list can't hold brackets or semicolons.
  string(REGEX REPLACE "\\[\\[[a-z_]+\\]\\] " "" text "${text}")
  string(REGEX REPLACE "[][;]| : | final " "=" text "${text}")
  string(REGEX MATCHALL "\n[A-Za-z][^(){}=\n]*[({=]" declarations "${text}")
  list(FILTER declarations EXCLUDE REGEX "^\n(namespace|using namespace|template|TEST|INSTANTIATE)")
  list(FILTER declarations INCLUDE REGEX "[^:A-Za-z0-9_][A-Za-z0-9_]+ *.$")
  list(TRANSFORM declarations REPLACE ".*[^:A-Za-z0-9_]([A-Za-z0-9_]+) *.$" "\\1")
  set(${result} ${declarations} PARENT_SCOPE)
endfunction()

# pixweld_unity(TARGET SOURCE...)
# Files that use one name for private things of their own go into different units. One that defines
# a macro stays alone, as does one with compiler options of its own.
function(pixweld_unity target)
  if(NOT PIXWELD_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # An edit may bring a new name.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  list(LENGTH ARGN count)
  foreach(source IN LISTS ARGN)
    file(READ ${source} text)
    if(text MATCHES "\n#define ")
      continue()
    endif()
    pixweld_declared_names("${text}" names)
    foreach(unit RANGE ${count})
      list(LENGTH sources_${unit} size)
      set(rest ${names})
      list(REMOVE_ITEM rest ${names_${unit}} "")
      if(size LESS 12 AND "${rest}" STREQUAL "${names}")
        list(APPEND sources_${unit} ${source})
        list(APPEND names_${unit} ${names})
        set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${unit})
        break()
      endif()
    endforeach()
  endforeach()
endfunction()
