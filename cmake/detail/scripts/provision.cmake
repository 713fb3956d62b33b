# For `opbuilder provision`: writes the record in the folder OUTPUT, with the next download in its
# private section. Also takes Python3_EXECUTABLE.
cmake_minimum_required(VERSION 3.25...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/../all.cmake")
set(CMAKE_BINARY_DIR "${OUTPUT}")
set(_opbuilder_quiet TRUE)
set(_OPBUILDER_PROVISIONING TRUE)

_opbuilder_next_download(download problem)
_opbuilder_json_object(json "download:JSON=${download}")
_opbuilder_write_record("${problem}")
file(WRITE "${OUTPUT}/private.json" "${json}")
