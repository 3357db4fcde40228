# Writes `output`: page.html with its style, `scripts`, the charting `library` and that one's `licence` inside it.
cmake_minimum_required(VERSION 3.25)

file(READ ${CMAKE_CURRENT_LIST_DIR}/page/page.html page)
file(READ ${CMAKE_CURRENT_LIST_DIR}/page/page.css style)
file(READ ${library} library)
file(READ ${licence} licence)
string(REPLACE "&" "&amp;" licence "${licence}")
string(REPLACE "<" "&lt;" licence "${licence}")
# A browser's tools would try to fetch it.
string(REGEX REPLACE "//# sourceMappingURL=[^\n]*" "" library "${library}")
set(script "")
foreach(path IN LISTS scripts)
  file(READ ${path} part)
  string(APPEND script "${part}\n")
endforeach()

foreach(part style licence script library)
  string(REPLACE "/*{${part}}*/" "${${part}}" page "${page}")
endforeach()
file(WRITE ${output} "${page}")
