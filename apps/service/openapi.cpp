#include <nlohmann/json.hpp>
#include <warpsolve/devices.hpp>

#include "apps/service/api.hpp"

namespace warpsolve::service {
namespace {

using Json = nlohmann::ordered_json;

// All but the version and the solve's parameters, which come from the code.
constexpr std::string_view outline = R"json({
"openapi": "3.1.0",
"info": {"title": "warpsolve", "description": "Sparse least squares on resident matrices."},
"security": [{}, {"token": []}],
"paths": {
  "/v1/matrices": {"get": {"operationId": "listMatrices", "responses": {
    "200": {"description": "Every matrix", "content": {"application/json": {"schema": {"type": "object", "properties": {
      "matrices": {"type": "array", "items": {"$ref": "#/components/schemas/Matrix"}},
      "not_loaded": {"type": "array", "items": {"type": "string"}}}}}}}}}},
  "/v1/matrices/{name}": {
    "parameters": [{"$ref": "#/components/parameters/name"}],
    "put": {"operationId": "putMatrix", "summary": "Plan a matrix and keep it resident",
      "parameters": [
        {"name": "precision", "in": "query", "schema": {"enum": ["single", "double"]},
         "description": "By default the server's, or else that of a binary file, or else double"},
        {"name": "field", "in": "query", "schema": {"enum": ["auto", "complex"]},
         "description": "complex makes a real matrix ready for a complex b"}],
      "requestBody": {"required": true, "description": "A .npz file, or else Matrix Market or .npy, perhaps gzipped",
        "content": {"application/octet-stream": {}}},
      "responses": {"200": {"$ref": "#/components/responses/Matrix"}, "201": {"$ref": "#/components/responses/Matrix"}}},
    "get": {"operationId": "getMatrix", "responses": {"200": {"$ref": "#/components/responses/Matrix"}}},
    "delete": {"operationId": "deleteMatrix", "responses": {"204": {"description": "Removed"}}}},
  "/v1/matrices/{name}/solve": {
    "parameters": [{"$ref": "#/components/parameters/name"}],
    "post": {"operationId": "solve", "summary": "Minimise |A x - b|",
      "requestBody": {"required": true, "description": "b, in a format that is recognised by its content", "content": {
        "application/x-npy": {}, "application/octet-stream": {},
        "application/json": {"schema": {"type": "object", "required": ["b"], "additionalProperties": false, "properties": {
          "b": {"$ref": "#/components/schemas/Vector"},
          "columns": {"type": "integer", "minimum": 1,
            "description": "How many right-hand sides lie in b, row after row. x0, prior and weights hold one, or as many"},
          "x0": {"$ref": "#/components/schemas/Vector"},
          "prior": {"$ref": "#/components/schemas/Vector"},
          "subsets": {"type": "array", "description": "Each row's subset", "items": {"type": "integer", "minimum": 0}},
          "near_null": {"$ref": "#/components/schemas/Vector"},
          "weights": {"type": "array", "items": {"type": "number", "minimum": 0}},
          "lower": {"type": "array", "items": {"type": ["number", "null"]}},
          "upper": {"type": "array", "items": {"type": ["number", "null"]}},
          "cones": {"type": "array", "items": {"type": "integer", "minimum": 1}}}}}}},
      "responses": {"200": {"description": "The solve ended; its status says whether x is an answer",
        "headers": {"Warpsolve-Report": {"description": "Beside application/x-npy: the report as JSON, without x and columns",
          "schema": {"type": "string"}}},
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Report"}}, "application/x-npy": {}}}}}},
  "/healthz": {"get": {"operationId": "health", "security": [],
    "responses": {"200": {"description": "Alive", "content": {"application/json": {}}}}}},
  "/metrics": {"get": {"operationId": "metrics",
    "responses": {"200": {"description": "Prometheus metrics", "content": {"text/plain": {}}}}}},
  "/openapi.json": {"get": {"operationId": "openapi",
    "responses": {"200": {"description": "This document", "content": {"application/json": {}}}}}}},
"components": {
  "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
  "parameters": {"name": {"name": "name", "in": "path", "required": true,
    "schema": {"type": "string", "pattern": "^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$"}}},
  "responses": {
    "Matrix": {"description": "The matrix and its plan",
      "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Matrix"}}}},
    "Error": {"description": "A refusal", "content": {"application/json": {"schema": {"type": "object",
      "required": ["error", "code"], "properties": {"error": {"type": "string"}, "code": {"type": "string"}}}}}}},
  "schemas": {
    "Vector": {"type": "array", "items": {"oneOf": [{"type": "number"},
      {"type": "array", "description": "[re, im]", "items": {"type": "number"}, "minItems": 2, "maxItems": 2}]}},
    "Matrix": {"type": "object", "description": "With the other keys of `warpsolve info A --json`", "properties": {
      "name": {"type": "string"}, "rows": {"type": "integer"}, "cols": {"type": "integer"}, "nnz": {"type": "integer"},
      "scalar": {"enum": ["float32", "float64", "complex64", "complex128"]},
      "backend": {"type": "string"}, "plan": {"type": "string"}}},
    "Report": {"type": "object", "description": "With the other keys of `warpsolve solve --json`", "properties": {
      "status": {"enum": ["converged", "completed", "noise_level", "precision_limit", "iteration_limit", "time_limit",
        "diverged", "breakdown"]},
      "warnings": {"type": "array", "items": {"type": "string"}},
      "method": {"type": "string"}, "iterations": {"type": "integer"}, "residual_norm": {"type": ["number", "null"]},
      "damp": {"type": ["number", "null"], "description": "As given or chosen; null if the columns differ in it"},
      "subsets": {"type": ["integer", "null"], "description": "Of sirt and mlem"},
      "ranks": {"type": "integer", "description": "Always 1: the service does not use MPI"},
      "batch": {"type": "integer", "description": "The requests that ran as one solve"},
      "x": {"description": "For several right-hand sides or dampings, a list of solutions. Real under `real`", "anyOf": [
        {"$ref": "#/components/schemas/Vector"},
        {"type": "array", "items": {"$ref": "#/components/schemas/Vector"}}]}}}}}
})json";

}  // namespace

std::string openapi_document() {
  Json document = Json::parse(outline);
  document["info"]["version"] = version();
  for (Json& path : document["paths"]) {
    for (Json& operation : path) {
      if (operation.is_object()) operation["responses"]["default"]["$ref"] = "#/components/responses/Error";
    }
  }
  for (const detail::Option& option : detail::solve_options()) {
    const bool is_switch = option.value_hint.empty();
    document["paths"]["/v1/matrices/{name}/solve"]["post"]["parameters"].push_back(
        {{"name", option.name},
         {"in", "query"},
         {"description",
          std::string(is_switch ? "true|false" : option.value_hint).append(": ").append(option.help)},
         {"schema", {{"type", is_switch ? "boolean" : "string"}}}});
  }
  return document.dump() + '\n';
}

}  // namespace warpsolve::service
