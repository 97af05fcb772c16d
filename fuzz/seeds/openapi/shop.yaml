openapi: 3.1.0
paths:
  /items/{id}:
    put:
      operationId: putItem
      parameters:
        - { name: id, in: path, required: true, schema: { type: string } }
        - { name: tags, in: query, style: pipeDelimited, schema: { type: array, items: { type: string } } }
        - { name: filter, in: query, style: deepObject, schema: { type: object } }
        - { name: X-Note, in: header, schema: { type: string } }
        - { name: pref, in: cookie, schema: { type: string } }
      requestBody:
        content:
          application/json: { schema: { $ref: "#/components/schemas/Item" } }
components:
  schemas:
    Item:
      type: object
      properties:
        name: { oneOf: [{ type: string, minLength: 1 }, { type: integer, minimum: 2 }] }
        parts: { type: array, items: { $ref: "#/components/schemas/Item" } }
