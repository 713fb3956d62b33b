# For `opbuilder provision`: names the next download.
cmake_minimum_required(VERSION 3.25...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/../include.cmake")
_opbuilder_include(base/json entry/command entry/downloads explain/explain)

_opbuilder_start_command(provision)
_opbuilder_next_download(download problem)
_opbuilder_json_object(private "download:JSON=${download}")
_opbuilder_explain(why "${problem}")
_opbuilder_end_command("${why_text}" "${why_fix}" "${private}")
