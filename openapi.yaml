openapi: 3.1.0
info:
  title: logitd
  description: Fits logistic regressions to past loans, and scores applicants. `probability` is always p(Y=1|x), that the customer defaults. No route insists on a Content-Type.
  license:
    name: MIT
    identifier: MIT
  version: 0.3.0
servers:
- url: /
paths:
  /healthz:
    get:
      tags:
      - Service
      summary: Is the process alive?
      operationId: healthz
      responses:
        '200':
          description: It is.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: true
              example:
                status: alive
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security: []
  /metrics:
    get:
      tags:
      - Service
      summary: Prometheus metrics
      description: On a server with keys, this needs at least the role `read`.
      operationId: metrics
      responses:
        '200':
          description: In the OpenMetrics text format.
          content:
            application/openmetrics-text:
              schema:
                type: string
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /readyz:
    get:
      tags:
      - Service
      summary: Can it score?
      description: It stays ready while the database is down, and is a 503 while it shuts down or lags over 10 seconds behind the database.
      operationId: readyz
      responses:
        '200':
          description: It can.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: true
              example:
                status: ready
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security: []
  /v1/datasets:
    get:
      tags:
      - Datasets
      summary: List datasets
      description: |-
        A dataset of outcomes is listed without its notes and its columns' values.

        On a server with keys, this needs at least the role `read`.
      operationId: list_datasets
      parameters:
      - name: limit
        in: query
        description: The most items to return.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: after
        in: query
        description: The `next` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/List_Dataset'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
    post:
      tags:
      - Datasets
      summary: Upload a dataset
      description: |-
        The format is told from the bytes. The answer comes once the dataset is durable.

        On a server with keys, this needs at least the role `fit`.
      operationId: upload
      parameters:
      - name: name
        in: query
        description: Wherever an id is taken, this name then means the newest dataset that has it.
        required: false
        schema:
          type: string
        example: loans
      - name: delimiter
        in: query
        description: 'What separates cells: `comma`, `semicolon`, `tab`, `pipe`, `space` or one character.'
        required: false
        schema:
          type: string
      - name: escape
        in: query
        description: 'How a quote is written inside quotes: `quote` for `""`, the default, or `backslash` for `\"`.'
        required: false
        schema:
          type: string
      - name: decimal
        in: query
        description: 'The decimal mark: `point` or `comma`, or the character.'
        required: false
        schema:
          type: string
      - name: encoding
        in: query
        description: The text's encoding, such as `gbk` or `windows-1252`, where it is not UTF-8 and has no byte-order mark.
        required: false
        schema:
          type: string
      - name: header_line
        in: query
        description: The line of the column names, from 1. With 0 there is none, and the columns are called `c1`, `c2` and so on.
        required: false
        schema:
          type: integer
          format: int64
          minimum: 0
      - name: sheet
        in: query
        description: The workbook's sheet, by name or by position from 1.
        required: false
        schema:
          type: string
      - name: missing
        in: query
        description: A value that means "missing". Repeatable.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: text
        in: query
        description: A column to read as text, though it looks like numbers or dates. Repeatable.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: number
        in: query
        description: A column to keep as numbers, though it has labels or looks like dates or an identifier. Repeatable.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: Idempotency-Key
        in: header
        description: A repeat with the same key makes nothing, and returns what the first request made. One that differs is a 422.
        required: false
        schema:
          type:
          - string
          - 'null'
      requestBody:
        content:
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/FileForm'
          application/octet-stream:
            schema:
              $ref: '#/components/schemas/RawFile'
          text/csv:
            schema:
              $ref: '#/components/schemas/RawFile'
            example: |
              age,housing,default
              41,rent,0
              23,own,1
        required: true
      responses:
        '201':
          description: Stored.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/datasets/{id}:
    get:
      tags:
      - Datasets
      summary: Show a dataset
      description: |-
        Only an admin key sees the columns of a dataset of outcomes.

        On a server with keys, this needs at least the role `read`.
      operationId: show_dataset
      parameters:
      - name: id
        in: path
        description: An id, or a name.
        required: true
        schema:
          type: string
        example: demo
      responses:
        '200':
          description: Its columns.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
    delete:
      tags:
      - Datasets
      summary: Delete a dataset
      description: |-
        Its models keep working. While an unfinished job needs it, this is a 409.

        On a server with keys, this needs at least the role `admin`.
      operationId: delete_dataset
      parameters:
      - name: id
        in: path
        description: An id, and never a name, so that a retry cannot delete a second dataset.
        required: true
        schema:
          type: string
      responses:
        '204':
          description: Deleted.
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/history:
    get:
      tags:
      - Registry
      summary: Show every event
      description: |-
        The changes to all models, with uploads, deletions, exports and look-ups of decisions. It never holds a customer's key.

        On a server with keys, this needs at least the role `admin`.
      operationId: server_history
      parameters:
      - name: limit
        in: query
        description: The most items to return.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: after
        in: query
        description: The `next` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Oldest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/List_Event'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/jobs:
    get:
      tags:
      - Fitting
      summary: List jobs
      description: On a server with keys, this needs at least the role `read`.
      operationId: list_jobs
      parameters:
      - name: limit
        in: query
        description: The most items to return.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: after
        in: query
        description: The `next` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/List_Job'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/jobs/{id}:
    get:
      tags:
      - Fitting
      summary: Show a job
      description: On a server with keys, this needs at least the role `read`.
      operationId: show_job
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      - name: wait
        in: query
        description: Answer as soon as the job ends, or after this many seconds.
        required: false
        schema:
          type: number
          format: double
          minimum: 0
        example: 60
      responses:
        '200':
          description: The job.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/jobs/{id}/cancel:
    post:
      tags:
      - Fitting
      summary: Cancel a job
      description: |-
        A job that has already succeeded or failed is a 409. A fit key may cancel only the jobs of its own label.

        On a server with keys, this needs at least the role `fit`.
      operationId: cancel
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: The cancelled job, which will store no version.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/jobs/{id}/events:
    get:
      tags:
      - Fitting
      summary: Follow a job
      description: |-
        Server-sent events, each a job. The stream ends with the job, or early if the replica stops.

        On a server with keys, this needs at least the role `read`.
      operationId: events
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: An event now, and one for each change.
          content:
            text/event-stream: {}
        '204':
          description: '`Last-Event-ID` is that of the last event, so an EventSource stops reconnecting.'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models:
    get:
      tags:
      - Registry
      summary: List models
      description: On a server with keys, this needs at least the role `read`.
      operationId: list_models
      parameters:
      - name: limit
        in: query
        description: The most items to return.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: after
        in: query
        description: The `next` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: By name.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/List_ModelSummary'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}:
    get:
      tags:
      - Registry
      summary: Show a version
      description: On a server with keys, this needs at least the role `read`.
      operationId: show_model
      parameters:
      - name: model
        in: path
        description: A name for its `live` version, or `name@3`, or `name@alias`.
        required: true
        schema:
          type: string
        example: demo
      responses:
        '200':
          description: The model.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Version'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
    delete:
      tags:
      - Registry
      summary: Delete a version or a model
      description: |-
        A version that has an alias or logged decisions is a 409. Version numbers are never used again, and the history stays.

        On a server with keys, this needs at least the role `admin`.
      operationId: delete_model
      parameters:
      - name: model
        in: path
        description: '`name@3` for one version, or a name with `all=true`.'
        required: true
        schema:
          type: string
      - name: all
        in: query
        description: Needed to delete a whole model.
        required: false
        schema:
          type: boolean
      - name: abandon_journals
        in: query
        description: Does not wait for replicas that are down. Give it only if their data dirs are lost, with any decisions in them.
        required: false
        schema:
          type: boolean
      responses:
        '204':
          description: Deleted.
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}/aliases/{alias}:
    put:
      tags:
      - Registry
      summary: Promote or roll back
      description: |-
        The alias `live` is what the bare name scores with. Every replica follows within a second. A version that would break the live one's callers is a 409, unless it has been live before.

        On a server with keys, this needs at least the role `admin`.
      operationId: set_alias
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      - name: alias
        in: path
        required: true
        schema:
          type: string
        example: live
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AliasTarget'
        required: true
      responses:
        '200':
          description: The alias.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Alias'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
    delete:
      tags:
      - Registry
      summary: Delete an alias
      description: On a server with keys, this needs at least the role `admin`.
      operationId: delete_alias
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      - name: alias
        in: path
        required: true
        schema:
          type: string
        example: challenger
      responses:
        '204':
          description: Deleted.
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}/decisions/{key}:
    get:
      tags:
      - Decision log
      summary: List a key's decisions
      description: On a server with keys, this needs at least the role `admin`.
      operationId: list_decisions
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      - name: key
        in: path
        description: The value of the log's key field.
        required: true
        schema:
          type: string
        example: A-1001
      - name: limit
        in: query
        description: The most items to return.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: after
        in: query
        description: The `next` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Oldest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Decisions'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
    delete:
      tags:
      - Decision log
      summary: Erase a key's decisions
      description: |-
        They are removed from the storage too. The history says that a key was erased, and not which.

        On a server with keys, this needs at least the role `admin`.
      operationId: erase_decisions
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      - name: key
        in: path
        description: The value of the log's key field.
        required: true
        schema:
          type: string
        example: A-1001
      responses:
        '200':
          description: Erased.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Erased'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}/drift:
    get:
      tags:
      - Monitoring
      summary: Compare live traffic with training
      description: |-
        The counts are summed over replicas, and are at most 10 seconds behind.

        On a server with keys, this needs at least the role `read`.
      operationId: drift
      parameters:
      - name: model
        in: path
        description: A name for its `live` version, or `name@3`, or `name@alias`.
        required: true
        schema:
          type: string
        example: demo
      - name: days
        in: query
        description: Days in UTC, of which today is the last.
        required: false
        schema:
          type: integer
          format: int64
          default: 30
          maximum: 400
          minimum: 1
      - name: from
        in: query
        description: The first day, in place of `days`. By default the earliest that is kept.
        required: false
        schema:
          type: string
          format: date
      - name: to
        in: query
        description: The last day, in place of `days`. By default today.
        required: false
        schema:
          type: string
          format: date
      responses:
        '200':
          description: The stability of the score and of each feature.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/About_Drift'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}/erasures:
    post:
      tags:
      - Decision log
      summary: Erase many keys' decisions
      description: |-
        This writes far less than erasing them one by one, and keeps the keys out of the path.

        On a server with keys, this needs at least the role `admin`.
      operationId: erase_many
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/KeysToErase'
        required: true
      responses:
        '200':
          description: Erased.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Erased'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}/evaluate:
    post:
      tags:
      - Monitoring
      summary: Evaluate on a dataset
      description: |-
        Values that training did not have score as `average`, and are counted. Only an admin key may give `where`, and only its answers are kept.

        On a server with keys, this needs at least the role `read`.
      operationId: evaluate
      parameters:
      - name: model
        in: path
        description: A name for its `live` version, or `name@3`, or `name@alias`.
        required: true
        schema:
          type: string
        example: demo
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/EvaluateOptions'
        required: true
      responses:
        '200':
          description: Metrics and back-tests where the dataset has the target, and drift in any case.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/About_BackTest'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}/evaluations:
    get:
      tags:
      - Monitoring
      summary: List a version's evaluations
      description: |-
        Only an admin key sees those that could tell of single customers: any with `where`, and any of few logged outcomes.

        On a server with keys, this needs at least the role `read`.
      operationId: list_evaluations
      parameters:
      - name: model
        in: path
        description: A name for its `live` version, or `name@3`, or `name@alias`.
        required: true
        schema:
          type: string
        example: demo
      - name: limit
        in: query
        description: The most items to return.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: after
        in: query
        description: The `next` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/List_About_BackTest'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}/evaluations/{id}:
    delete:
      tags:
      - Monitoring
      summary: Delete a kept evaluation
      description: On a server with keys, this needs at least the role `admin`.
      operationId: delete_evaluation
      parameters:
      - name: model
        in: path
        description: A name for its `live` version, or `name@3`, or `name@alias`.
        required: true
        schema:
          type: string
        example: demo
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '204':
          description: Deleted.
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}/export:
    get:
      tags:
      - Exchange
      summary: Export a version
      description: |-
        SQL is one SELECT over a table. Without a `dialect` it gives the probability, on SQLite and PostgreSQL. PMML is version 4.4. Both give no number for a record that the service would refuse.

        On a server with keys, this needs at least the role `read`.
      operationId: export
      parameters:
      - name: model
        in: path
        description: A name for its `live` version, or `name@3`, or `name@alias`.
        required: true
        schema:
          type: string
        example: demo
      - name: format
        in: query
        required: false
        schema:
          $ref: '#/components/schemas/Format'
      - name: dialect
        in: query
        description: The engine that is to run the SQL. The query then also gives the score, grade and decision.
        required: false
        schema:
          $ref: '#/components/schemas/Dialect'
      - name: table
        in: query
        description: The table that the SQL reads, such as `risk.loans`. By default `records`.
        required: false
        schema:
          type: string
      - name: explain
        in: query
        description: With `true` or `reasons`, SQL with a dialect also gives `reason_1` to `reason_4`.
        required: false
        schema:
          $ref: '#/components/schemas/Explain'
      - name: prefix
        in: query
        description: Goes before the names of the SQL's outputs.
        required: false
        schema:
          type: string
      - name: names
        in: query
        description: The letter case of the table's names. Snowflake needs `exact` for a table that pandas wrote.
        required: false
        schema:
          $ref: '#/components/schemas/NameCase'
      responses:
        '200':
          description: The model.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Version'
            application/sql:
              schema:
                type: string
            application/xml:
              schema:
                type: string
            text/csv:
              schema:
                type: string
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}/fit:
    post:
      tags:
      - Fitting
      summary: Start a fit
      description: |-
        What the dataset's summary shows to be wrong is a 422 at once. If the job fails while this waits, the answer is its error.

        On a server with keys, this needs at least the role `fit`.
      operationId: fit
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      - name: wait
        in: query
        description: Answer as soon as the job ends, or after this many seconds.
        required: false
        schema:
          type: number
          format: double
          minimum: 0
        example: 60
      - name: Idempotency-Key
        in: header
        description: A key that this model has had before returns its first job, or a 422 if the options differ.
        required: false
        schema:
          type:
          - string
          - 'null'
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/FitOptions'
        required: true
      responses:
        '202':
          description: The job, which may already have succeeded.
          headers:
            Location:
              schema:
                type: string
              description: The job's path.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}/history:
    get:
      tags:
      - Registry
      summary: Show who changed what
      description: |-
        The history outlives the model.

        On a server with keys, this needs at least the role `read`.
      operationId: history
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      - name: limit
        in: query
        description: The most items to return.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: after
        in: query
        description: The `next` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Oldest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/List_Event'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}/log:
    get:
      tags:
      - Decision log
      summary: Show the log's setting
      description: |-
        While the log is off, this is a 404.

        On a server with keys, this needs at least the role `admin`.
      operationId: show_log
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      responses:
        '200':
          description: The setting.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LogSetting'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
    put:
      tags:
      - Decision log
      summary: Log a model's decisions
      description: |-
        Within a second, on every replica, each record must carry the key, and is kept. An admin key can leave records out, and a read key's are never kept.

        On a server with keys, this needs at least the role `admin`.
      operationId: set_log
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/LogSetting'
        required: true
      responses:
        '200':
          description: The setting.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LogSetting'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
    delete:
      tags:
      - Decision log
      summary: Stop logging
      description: |-
        The decisions so far stay until they expire or are erased.

        On a server with keys, this needs at least the role `admin`.
      operationId: delete_log
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      responses:
        '200':
          description: The setting that the log had.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LogSetting'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}/outcomes:
    post:
      tags:
      - Decision log
      summary: Join outcomes to the logged records
      description: |-
        Takes what an upload takes, with a column for the log's key. Each row gets its key's latest record and `decided_at`.

        On a server with keys, this needs at least the role `admin`.
      operationId: upload_outcomes
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      - name: name
        in: query
        description: Wherever an id is taken, this name then means the newest dataset that has it.
        required: false
        schema:
          type: string
        example: loans
      - name: delimiter
        in: query
        description: 'What separates cells: `comma`, `semicolon`, `tab`, `pipe`, `space` or one character.'
        required: false
        schema:
          type: string
      - name: escape
        in: query
        description: 'How a quote is written inside quotes: `quote` for `""`, the default, or `backslash` for `\"`.'
        required: false
        schema:
          type: string
      - name: decimal
        in: query
        description: 'The decimal mark: `point` or `comma`, or the character.'
        required: false
        schema:
          type: string
      - name: encoding
        in: query
        description: The text's encoding, such as `gbk` or `windows-1252`, where it is not UTF-8 and has no byte-order mark.
        required: false
        schema:
          type: string
      - name: header_line
        in: query
        description: The line of the column names, from 1. With 0 there is none, and the columns are called `c1`, `c2` and so on.
        required: false
        schema:
          type: integer
          format: int64
          minimum: 0
      - name: sheet
        in: query
        description: The workbook's sheet, by name or by position from 1.
        required: false
        schema:
          type: string
      - name: missing
        in: query
        description: A value that means "missing". Repeatable.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: text
        in: query
        description: A column to read as text, though it looks like numbers or dates. Repeatable.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: number
        in: query
        description: A column to keep as numbers, though it has labels or looks like dates or an identifier. Repeatable.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: Idempotency-Key
        in: header
        description: A repeat with the same key makes nothing, and returns what the first request made. One that differs is a 422.
        required: false
        schema:
          type:
          - string
          - 'null'
      requestBody:
        content:
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/FileForm'
          application/octet-stream:
            schema:
              $ref: '#/components/schemas/RawFile'
          text/csv:
            schema:
              $ref: '#/components/schemas/RawFile'
            example: |
              application_id,default
              A-1001,0
        required: true
      responses:
        '201':
          description: Stored. Its notes count the keys that matched nothing.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}/predict:
    post:
      tags:
      - Scoring
      summary: Score a record
      description: |-
        The 422 lists each bad field. An array is scored here too, and answered as at `predict/batch`.

        On a server with keys, this needs at least the role `score`.
      operationId: predict
      parameters:
      - name: model
        in: path
        description: A name for its `live` version, or `name@3`, or `name@alias`.
        required: true
        schema:
          type: string
        example: demo
      - name: explain
        in: query
        description: '`reasons` adds the log-odds and up to four adverse reasons. `true` also adds each feature''s contribution.'
        required: false
        schema:
          $ref: '#/components/schemas/Explain'
      - name: monitor
        in: query
        description: Counts the records as live traffic, for drift and the decision log. A score key's are logged either way, and a read key's are neither counted nor logged.
        required: false
        schema:
          type: boolean
          default: true
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Record'
            example:
              age: 41
              income: 52000
              debt_ratio: 0.3
              late_payments: 0
              housing: rent
        required: true
      responses:
        '200':
          description: Its prediction.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ScoredRecord'
              example:
                model: demo
                version: 1
                probability: 0.0731
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}/predict/batch:
    post:
      tags:
      - Scoring
      summary: Score a batch
      description: |-
        If any record is bad, none is scored, and the 422 lists each bad field.

        On a server with keys, this needs at least the role `score`.
      operationId: predict_batch
      parameters:
      - name: model
        in: path
        description: A name for its `live` version, or `name@3`, or `name@alias`.
        required: true
        schema:
          type: string
        example: demo
      - name: explain
        in: query
        description: '`reasons` adds the log-odds and up to four adverse reasons. `true` also adds each feature''s contribution.'
        required: false
        schema:
          $ref: '#/components/schemas/Explain'
      - name: monitor
        in: query
        description: Counts the records as live traffic, for drift and the decision log. A score key's are logged either way, and a read key's are neither counted nor logged.
        required: false
        schema:
          type: boolean
          default: true
      requestBody:
        content:
          application/json:
            schema:
              type: array
              items:
                $ref: '#/components/schemas/Record'
            example:
            - age: 41
              income: 52000
              debt_ratio: 0.3
              late_payments: 0
              housing: rent
        required: true
      responses:
        '200':
          description: All from one version.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ScoredBatch'
              example:
                model: demo
                version: 1
                predictions:
                - probability: 0.0731
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}/predict/file:
    post:
      tags:
      - Scoring
      summary: Score a file
      description: |-
        Takes what an upload takes. A bad row gets an empty probability and its reason in `error`, and the others are scored.

        On a server with keys, this needs at least the role `score`.
      operationId: predict_file
      parameters:
      - name: model
        in: path
        description: A name for its `live` version, or `name@3`, or `name@alias`.
        required: true
        schema:
          type: string
        example: demo
      - name: keep
        in: query
        description: A column to copy into the answer, such as an id. Repeatable.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: explain
        in: query
        description: '`reasons` adds the log-odds and the reasons as columns. `true` also adds the contributions.'
        required: false
        schema:
          $ref: '#/components/schemas/Explain'
      - name: monitor
        in: query
        description: Counts the rows as live traffic, for drift and the decision log. A score key's are logged either way, and a read key's are neither counted nor logged.
        required: false
        schema:
          type: boolean
      - name: format
        in: query
        description: The answer's format. Both have the same columns.
        required: false
        schema:
          type: string
          enum:
          - csv
          - parquet
      - name: delimiter
        in: query
        description: 'What separates cells: `comma`, `semicolon`, `tab`, `pipe`, `space` or one character.'
        required: false
        schema:
          type: string
      - name: escape
        in: query
        description: 'How a quote is written inside quotes: `quote` for `""`, the default, or `backslash` for `\"`.'
        required: false
        schema:
          type: string
      - name: decimal
        in: query
        description: 'The decimal mark: `point` or `comma`, or the character.'
        required: false
        schema:
          type: string
      - name: encoding
        in: query
        description: The text's encoding, such as `gbk` or `windows-1252`, where it is not UTF-8 and has no byte-order mark.
        required: false
        schema:
          type: string
      - name: header_line
        in: query
        description: The line of the column names, from 1. With 0 there is none, and the columns are called `c1`, `c2` and so on.
        required: false
        schema:
          type: integer
          format: int64
          minimum: 0
      - name: sheet
        in: query
        description: The workbook's sheet, by name or by position from 1.
        required: false
        schema:
          type: string
      - name: missing
        in: query
        description: A value that means "missing". Repeatable.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: text
        in: query
        description: A column to read as text, though it looks like numbers or dates. Repeatable.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: number
        in: query
        description: A column to keep as numbers, though it has labels or looks like dates or an identifier. Repeatable.
        required: false
        schema:
          type: array
          items:
            type: string
      requestBody:
        content:
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/FileForm'
          application/octet-stream:
            schema:
              $ref: '#/components/schemas/RawFile'
          text/csv:
            schema:
              $ref: '#/components/schemas/RawFile'
            example: |
              id,age,income,debt_ratio,late_payments,housing
              007,41,52000,0.3,0,rent
        required: true
      responses:
        '200':
          description: A row for each row of the file.
          headers:
            Logitd-Rows-Refused:
              schema:
                type: integer
                format: int64
                minimum: 0
              description: Rows with an error.
            Logitd-Rows-Scored:
              schema:
                type: integer
                format: int64
                minimum: 0
              description: Rows with a probability.
            Logitd-Rows-Skipped:
              schema:
                type: integer
                format: int64
                minimum: 0
              description: Lines that hold no data, which the answer leaves out.
          content:
            text/csv:
              schema:
                type: string
              example: |
                id,probability,warnings,error,model,version
                007,0.0731,,,demo,1
            application/vnd.apache.parquet:
              schema:
                $ref: '#/components/schemas/RawFile'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}/report:
    get:
      tags:
      - Exchange
      summary: Get a version's report
      description: On a server with keys, this needs at least the role `read`.
      operationId: report
      parameters:
      - name: model
        in: path
        description: A name for its `live` version, or `name@3`, or `name@alias`.
        required: true
        schema:
          type: string
        example: demo
      responses:
        '200':
          description: One self-contained page, fit to print and to file.
          content:
            text/html:
              schema:
                type: string
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}/revise:
    post:
      tags:
      - Registry
      summary: Revise a version
      description: |-
        Makes a new version with another policy, other points or reason codes, or a recalibrated intercept. It goes live only with `promote`.

        On a server with keys, this needs at least the role `fit`.
      operationId: revise
      parameters:
      - name: model
        in: path
        description: A name for its `live` version, or `name@3`, or `name@alias`.
        required: true
        schema:
          type: string
        example: demo
      - name: Idempotency-Key
        in: header
        description: A repeat with the same key makes nothing, and returns what the first request made. One that differs is a 422.
        required: false
        schema:
          type:
          - string
          - 'null'
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ReviseOptions'
        required: true
      responses:
        '201':
          description: The new version.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewVersion'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}/schema:
    get:
      tags:
      - Scoring
      summary: Describe a record
      description: On a server with keys, this needs at least the role `score`.
      operationId: schema
      parameters:
      - name: model
        in: path
        description: A name for its `live` version, or `name@3`, or `name@alias`.
        required: true
        schema:
          type: string
        example: demo
      responses:
        '200':
          description: The JSON Schema of a record, with an example that scores under `examples`.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: true
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}/shadow:
    get:
      tags:
      - Registry
      summary: Compare the shadow with the live version
      description: |-
        Without a shadow, this is a 404.

        On a server with keys, this needs at least the role `read`.
      operationId: show_shadow
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      responses:
        '200':
          description: Its counts, over all replicas.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ShadowReport'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
    put:
      tags:
      - Registry
      summary: Start a shadow
      description: |-
        The version scores the live version's traffic too. No caller sees or waits for its answers, and they are not logged. It ends when `live` moves.

        On a server with keys, this needs at least the role `admin`.
      operationId: set_shadow
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ShadowTarget'
        required: true
      responses:
        '200':
          description: The shadow.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ShadowReport'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
    delete:
      tags:
      - Registry
      summary: End the shadow
      description: On a server with keys, this needs at least the role `admin`.
      operationId: delete_shadow
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      responses:
        '204':
          description: The model has no shadow now.
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v1/models/{model}/versions:
    get:
      tags:
      - Registry
      summary: List a model's versions
      description: On a server with keys, this needs at least the role `read`.
      operationId: list_versions
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      - name: limit
        in: query
        description: The most items to return.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: after
        in: query
        description: The `next` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Oldest first, without their curves and baselines.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/List_Version'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
    post:
      tags:
      - Exchange
      summary: Import a version
      description: |-
        Takes a JSON export, an intercept and coefficients that were fitted elsewhere, or a table of points in any format that an upload can have. The document's name, version and aliases are ignored.

        On a server with keys, this needs at least the role `fit`.
      operationId: import
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      - name: dataset
        in: query
        description: A dataset to measure the version on, by id or name. It then gives reasons and drift.
        required: false
        schema:
          type: string
      - name: target
        in: query
        description: The outcome's column in that dataset. The version then has metrics too.
        required: false
        schema:
          type: string
      - name: positive
        in: query
        description: A label of that column that means default. Repeatable.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: negative
        in: query
        description: A label that means repaid. Repeatable.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: weight
        in: query
        description: '`false` leaves those rows unweighted, as in an evaluation.'
        required: false
        schema:
          type: boolean
      - name: as_of
        in: query
        description: 'For a model with `time`: the day on which their outcomes were taken.'
        required: false
        schema:
          type: string
      - name: base
        in: query
        description: 'For a table of points: the score at `odds`. By default 600.'
        required: false
        schema:
          type: number
          format: double
      - name: odds
        in: query
        description: 'For a table of points: the goods to one bad at `base`. By default 50.'
        required: false
        schema:
          type: number
          format: double
      - name: pdo
        in: query
        description: 'For a table of points: the points that double the odds. By default 20.'
        required: false
        schema:
          type: number
          format: double
      - name: note
        in: query
        description: Free text, shown in the history and the report.
        required: false
        schema:
          type: string
      - name: promote
        in: query
        description: Whether the new version goes live. By default only a model's first does.
        required: false
        schema:
          type: boolean
      - name: breaking
        in: query
        description: 'With `promote`: it goes live even if it needs an input that the live version does not, or lacks one of its outputs.'
        required: false
        schema:
          type: boolean
      - name: delimiter
        in: query
        description: 'What separates cells: `comma`, `semicolon`, `tab`, `pipe`, `space` or one character.'
        required: false
        schema:
          type: string
      - name: escape
        in: query
        description: 'How a quote is written inside quotes: `quote` for `""`, the default, or `backslash` for `\"`.'
        required: false
        schema:
          type: string
      - name: decimal
        in: query
        description: 'The decimal mark: `point` or `comma`, or the character.'
        required: false
        schema:
          type: string
      - name: encoding
        in: query
        description: The text's encoding, such as `gbk` or `windows-1252`, where it is not UTF-8 and has no byte-order mark.
        required: false
        schema:
          type: string
      - name: header_line
        in: query
        description: The line of the column names, from 1. With 0 there is none, and the columns are called `c1`, `c2` and so on.
        required: false
        schema:
          type: integer
          format: int64
          minimum: 0
      - name: sheet
        in: query
        description: The workbook's sheet, by name or by position from 1.
        required: false
        schema:
          type: string
      - name: missing
        in: query
        description: A value that means "missing". Repeatable.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: text
        in: query
        description: A column to read as text, though it looks like numbers or dates. Repeatable.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: number
        in: query
        description: A column to keep as numbers, though it has labels or looks like dates or an identifier. Repeatable.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: Idempotency-Key
        in: header
        description: A repeat with the same key makes nothing, and returns what the first request made. One that differs is a 422.
        required: false
        schema:
          type:
          - string
          - 'null'
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Model'
            example:
              intercept:
                estimate: -10.6513
              coefficients:
              - feature: balance
                estimate: 0.0055
          text/csv:
            schema:
              $ref: '#/components/schemas/RawFile'
        required: true
      responses:
        '201':
          description: The new version.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewVersion'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        5XX:
          description: The server cannot serve it now.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      - {}
  /v2:
    get:
      tags:
      - Inference protocol
      summary: Server metadata
      description: On a server with keys, this needs at least the role `score`.
      operationId: server_metadata
      responses:
        '200':
          description: Its name, version and extensions.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: true
        4XX:
          description: The request cannot be served as it is.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: The server cannot serve it now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key: []
      - {}
  /v2/health/live:
    get:
      tags:
      - Inference protocol
      summary: Server liveness
      operationId: server_live
      responses:
        '200':
          description: It is live.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: true
        4XX:
          description: The request cannot be served as it is.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: The server cannot serve it now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Failure'
      security: []
  /v2/health/ready:
    get:
      tags:
      - Inference protocol
      summary: Server readiness
      operationId: server_ready
      responses:
        '200':
          description: It is ready.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: true
        4XX:
          description: The request cannot be served as it is.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: The server cannot serve it now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Failure'
      security: []
  /v2/models/{model}:
    get:
      tags:
      - Inference protocol
      summary: Model metadata
      description: On a server with keys, this needs at least the role `score`.
      operationId: model_metadata
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      responses:
        '200':
          description: The live version's tensors.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelMetadata'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: The server cannot serve it now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key: []
      - {}
  /v2/models/{model}/infer:
    post:
      tags:
      - Inference protocol
      summary: Infer
      description: |-
        Binary tensors follow the JSON, whose length is in the header Inference-Header-Content-Length.

        On a server with keys, this needs at least the role `score`.
      operationId: infer
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      - name: monitor
        in: query
        description: Counts the rows as live traffic, for drift and the decision log. A score key's are logged either way, and a read key's are neither counted nor logged.
        required: false
        schema:
          type: boolean
          default: true
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/InferRequest'
        required: true
      responses:
        '200':
          description: From the live version.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferResponse'
            application/octet-stream: {}
        4XX:
          description: The request cannot be served as it is.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: The server cannot serve it now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key: []
      - {}
  /v2/models/{model}/ready:
    get:
      tags:
      - Inference protocol
      summary: Model readiness
      description: On a server with keys, this needs at least the role `score`.
      operationId: model_ready
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      responses:
        '200':
          description: It can score.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: true
        4XX:
          description: The request cannot be served as it is.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: The server cannot serve it now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key: []
      - {}
  /v2/models/{model}/versions/{version}:
    get:
      tags:
      - Inference protocol
      summary: Version metadata
      description: On a server with keys, this needs at least the role `score`.
      operationId: version_metadata
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      - name: version
        in: path
        required: true
        schema:
          type: string
        example: '1'
      responses:
        '200':
          description: Its tensors.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelMetadata'
        4XX:
          description: The request cannot be served as it is.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: The server cannot serve it now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key: []
      - {}
  /v2/models/{model}/versions/{version}/infer:
    post:
      tags:
      - Inference protocol
      summary: Infer with a version
      description: On a server with keys, this needs at least the role `score`.
      operationId: infer_version
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      - name: version
        in: path
        required: true
        schema:
          type: string
        example: '1'
      - name: monitor
        in: query
        description: Counts the rows as live traffic, for drift and the decision log. A score key's are logged either way, and a read key's are neither counted nor logged.
        required: false
        schema:
          type: boolean
          default: true
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/InferRequest'
        required: true
      responses:
        '200':
          description: From that version.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferResponse'
            application/octet-stream: {}
        4XX:
          description: The request cannot be served as it is.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: The server cannot serve it now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key: []
      - {}
  /v2/models/{model}/versions/{version}/ready:
    get:
      tags:
      - Inference protocol
      summary: Version readiness
      description: On a server with keys, this needs at least the role `score`.
      operationId: version_ready
      parameters:
      - name: model
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
        example: demo
      - name: version
        in: path
        required: true
        schema:
          type: string
        example: '1'
      responses:
        '200':
          description: It can score.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: true
        4XX:
          description: The request cannot be served as it is.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Failure'
        5XX:
          description: The server cannot serve it now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Failure'
      security:
      - key: []
      - {}
components:
  schemas:
    About_BackTest:
      allOf:
      - allOf:
        - $ref: '#/components/schemas/Evaluation'
        - type: object
          properties:
            id:
              type: string
            created_at:
              type: string
              description: RFC 3339.
        description: An evaluation, and when it was kept. One that a read key asked for is not kept, and has neither id nor time.
      - type: object
        required:
        - model
        - version
        properties:
          model:
            type: string
          version:
            type: integer
            format: int64
      description: Figures about one version.
    About_Drift:
      allOf:
      - type: object
        description: How far applicants have moved from the training rows.
        required:
        - rows
        - score
        - features
        properties:
          rows:
            type: integer
            format: int64
            description: Records that were scored.
            minimum: 0
          refused:
            type: integer
            format: int64
            description: Records that were refused for a value that training did not have. Each counts in its feature's unseen band.
            minimum: 0
          score:
            $ref: '#/components/schemas/Stability'
          features:
            type: array
            items:
              $ref: '#/components/schemas/FeatureStability'
      - type: object
        required:
        - model
        - version
        properties:
          model:
            type: string
          version:
            type: integer
            format: int64
      description: Figures about one version.
    Action:
      type: string
      enum:
      - fit
      - import
      - revise
      - set_alias
      - delete_alias
      - delete_version
      - delete_model
      - set_log
      - delete_log
      - erase
      - set_shadow
      - delete_shadow
      - upload
      - delete_dataset
      - delete_evaluation
      - export
      - look_up
    Alias:
      type: object
      required:
      - model
      - alias
      - version
      properties:
        model:
          type: string
        alias:
          type: string
        version:
          type: integer
          format: int64
    AliasTarget:
      type: object
      required:
      - version
      properties:
        version:
          type: integer
          format: int64
        from:
          type:
          - integer
          - 'null'
          format: int64
          description: The request is a 409 unless the alias has this version now.
        breaking:
          type:
          - boolean
          - 'null'
          description: Moves `live` even to a version that needs another input, or lacks an output.
        note:
          type:
          - string
          - 'null'
          description: Why, for the history.
      additionalProperties: false
      example:
        version: 1
    BackTest:
      allOf:
      - $ref: '#/components/schemas/Evaluation'
      - type: object
        properties:
          id:
            type: string
          created_at:
            type: string
            description: RFC 3339.
      description: An evaluation, and when it was kept. One that a read key asked for is not kept, and has neither id nor time.
    BandShares:
      type: object
      description: The share of the rows that fell in one band, then and now.
      required:
      - name
      - training
      - live
      properties:
        name:
          type: string
          description: A range, some levels, `(missing)` or `(unseen)`. The score's ranges are of the probability.
        training:
          type: number
          format: double
        live:
          type: number
          format: double
    Bands:
      type: object
      description: How one quantity was distributed in training.
      required:
      - shares
      properties:
        edges:
          type: array
          items:
            type: number
            format: double
          description: 'For a number: where each band after the first starts.'
        groups:
          type: array
          items:
            type: integer
            format: int32
            minimum: 0
          description: 'For a category: each level''s band.'
        shares:
          type: array
          items:
            type: number
            format: double
          description: Of each band, then of missing values, then of unseen ones.
        default_rates:
          type: array
          items:
            type:
            - number
            - 'null'
            format: double
          description: A feature's default rate in each of those. It is null where training had no rows.
    Baseline:
      type: object
      required:
      - score
      - features
      properties:
        score:
          $ref: '#/components/schemas/Bands'
          description: Of the log-odds.
        features:
          type: array
          items:
            $ref: '#/components/schemas/Bands'
          description: In the order of the model's features.
    Bin:
      type: object
      description: Some levels, the missing values, one special value, or else the numbers in [`lower`, `upper`).
      required:
      - woe
      properties:
        lower:
          type:
          - number
          - 'null'
          format: double
        upper:
          type:
          - number
          - 'null'
          format: double
        levels:
          type:
          - array
          - 'null'
          items:
            type: string
        missing:
          type: boolean
        special:
          type:
          - number
          - 'null'
          format: double
        count:
          type:
          - number
          - 'null'
          format: double
          description: Training rows, by weight.
        positives:
          type:
          - number
          - 'null'
          format: double
          description: Those that defaulted.
        validation_rate:
          type:
          - number
          - 'null'
          format: double
          description: |-
            The default rate of its rows in `metrics.validation`, to compare with `positives` / `count`. Like those, it is of
            the sample under `population_rate`, and of the last horizon under `time`. Folds give none, since each has its own bins.
        woe:
          type: number
          format: double
          description: ln(share of goods / share of bads). In a table of points, the log-odds that its points take off.
        points:
          type:
          - number
          - 'null'
          format: double
          description: An import may leave it out, and it is then worked out.
      additionalProperties: false
    BinaryChoice:
      type: object
      properties:
        binary_data_output:
          type:
          - boolean
          - 'null'
          description: 'In a request''s parameters: send every output as bytes.'
        binary_data:
          type:
          - boolean
          - 'null'
          description: 'In an output''s parameters: send it as bytes.'
    BinarySize:
      type: object
      required:
      - binary_data_size
      properties:
        binary_data_size:
          type: integer
          minimum: 0
    CalibrateOptions:
      type: object
      required:
      - dataset
      properties:
        dataset:
          type: string
          description: An id, or a name.
        rate:
          type:
          - number
          - 'null'
          format: double
          description: The mean probability to reach. By default the dataset's own default rate.
        where:
          type:
          - string
          - 'null'
          description: A SQL condition that chooses the rows, in place of the `where` of the model's fit.
        sampled:
          type:
          - boolean
          - 'null'
          description: As in an evaluation.
        weight:
          type:
          - boolean
          - 'null'
          description: As in an evaluation.
        as_of:
          type:
          - string
          - 'null'
          description: As in an evaluation.
      additionalProperties: false
    Calibration:
      type: object
      description: How a revision moved the intercept.
      required:
      - dataset
      - rows
      - rate
      - shift
      properties:
        dataset:
          type: string
          description: The id of the rows that it used.
        rows:
          type: integer
          format: int64
          minimum: 0
        rate:
          type: number
          format: double
          description: The mean probability of those rows afterwards.
        shift:
          type: number
          format: double
          description: How far the intercept now is from the fitted one.
        where:
          type:
          - string
          - 'null'
          description: The condition that chose those rows.
        notes:
          type: array
          items:
            type: string
          description: The parts of the fit's `where` that were not applied.
    Card:
      type: object
      description: One feature of a scorecard.
      required:
      - feature
      - bins
      properties:
        feature:
          type: string
        iv:
          type:
          - number
          - 'null'
          format: double
          description: Information value. A table of points has none.
        bins:
          type: array
          items:
            $ref: '#/components/schemas/Bin'
    Change:
      type: object
      description: Null stands for a field that the model does not have.
      required:
      - from
      - to
      properties:
        from: {}
        to: {}
    ChangedDecisions:
      type: object
      description: From the live version's decision to the shadow's.
      required:
      - approve_to_decline
      - decline_to_approve
      properties:
        approve_to_decline:
          type: integer
          format: int64
          minimum: 0
        decline_to_approve:
          type: integer
          format: int64
          minimum: 0
    Check:
      type: object
      required:
      - name
      - status
      - message
      properties:
        name:
          type: string
          description: The code of the warning that it can give, or `convergence`, `validation`, `calibration` or `warnings`.
        status:
          $ref: '#/components/schemas/CheckStatus'
        message:
          type: string
    CheckStatus:
      type: string
      description: '`not_checked` means too few rows, or no validation.'
      enum:
      - pass
      - not_checked
      - review
      - fail
    Code:
      type: string
      description: The stable name of a kind of error.
      enum:
      - malformed_request
      - unauthorized
      - forbidden
      - not_found
      - method_not_allowed
      - timeout
      - conflict
      - too_large
      - unsupported_encoding
      - invalid_file
      - invalid_options
      - invalid_target
      - invalid_column
      - invalid_record
      - separation
      - diverged
      - not_converged
      - busy
      - internal
      - unavailable
    Coefficient:
      allOf:
      - $ref: '#/components/schemas/Estimate'
      - type: object
        required:
        - feature
        properties:
          feature:
            type: string
          level:
            type:
            - string
            - 'null'
            description: The term is 1 where the feature has this level.
          missing:
            type: boolean
            description: The term is 1 where the feature is missing.
          special:
            type:
            - number
            - 'null'
            format: double
            description: The term is 1 where the feature has this placeholder.
          mean:
            type:
            - number
            - 'null'
            format: double
            description: The mean of the term over the training rows, with a number measured from its `fill`.
    Column:
      type: object
      required:
      - name
      - type
      - missing
      properties:
        name:
          type: string
        type:
          $ref: '#/components/schemas/ColumnType'
        missing:
          type: integer
          format: int64
          description: Rows without a value.
          minimum: 0
        min:
          type:
          - number
          - 'null'
          format: double
        max:
          type:
          - number
          - 'null'
          format: double
        mean:
          type:
          - number
          - 'null'
          format: double
        std_dev:
          type:
          - number
          - 'null'
          format: double
          description: The population standard deviation of the values that are present.
        distinct:
          type:
          - integer
          - 'null'
          format: int64
          description: Distinct values of text; an estimate above 100,000.
          minimum: 0
        values:
          type:
          - array
          - 'null'
          items:
            type: string
          description: The distinct values, when there are at most 20.
        percent:
          type: boolean
          description: Written as percentages, and held as fractions.
        currency:
          type:
          - string
          - 'null'
          description: The currency that its cells were written in.
        identifier:
          type: boolean
          description: Looks like a row's id, so fits leave it out unless `features` names it.
        misfit:
          oneOf:
          - $ref: '#/components/schemas/Example'
            description: The first value that does not fit a `mixed` or `date` column.
          - type: 'null'
        day_first:
          type:
          - boolean
          - 'null'
          description: 'For dates such as 01/02/2024: whether the column''s other dates show that the day comes first.'
        date_form:
          oneOf:
          - $ref: '#/components/schemas/DateForm'
            description: 'For dates that were written as numbers: how they spell the day. `min` and `max` are those numbers.'
          - type: 'null'
        first_year:
          type:
          - integer
          - 'null'
          format: int32
          description: 'For dates: the first of the hundred years in which a two-digit year lies.'
          minimum: 0
        labels:
          type: array
          items:
            $ref: '#/components/schemas/ValueLabel'
          description: For a Stata or SPSS column whose values all have labels. They are its levels, unless it was kept as numbers.
    ColumnType:
      type: string
      description: '`mixed` is a column of numbers with words among them.'
      enum:
      - number
      - text
      - date
      - mixed
    Comparison:
      type: object
      description: Another model on the same rows.
      required:
      - model
      - version
      - metrics
      - delong
      properties:
        model:
          type: string
        version:
          type: integer
          format: int64
        metrics:
          $ref: '#/components/schemas/Metrics'
        delong:
          $ref: '#/components/schemas/PairedTest'
    Correlations:
      type: object
      description: |-
        Rank correlations between the most important features. Values are ranked by their drift bands: a number's in
        order, and a category's by default rate.
      required:
      - rows
      - features
      - values
      properties:
        rows:
          type: integer
          format: int64
          description: The size of the sample of training rows.
          minimum: 0
        features:
          type: array
          items:
            type: string
          description: From the most important.
        values:
          type: array
          items:
            type: array
            items:
              type: number
              format: double
          description: For each feature, its correlation with each one before it.
    Curve:
      type: object
      description: 'What one feature adds to the log-odds: `knots` for a number, and `levels` for a category.'
      required:
      - feature
      properties:
        feature:
          type: string
        importance:
          type:
          - number
          - 'null'
          format: double
          description: The mean absolute contribution over the training rows, without the feature's pairs.
        knots:
          type: array
          items:
            $ref: '#/components/schemas/NumberPoint'
          description: In rising order. The curve is straight between them and flat beyond them.
        levels:
          type: array
          items:
            $ref: '#/components/schemas/LevelPoint'
        missing:
          oneOf:
          - $ref: '#/components/schemas/CurvePoint'
          - type: 'null'
        special:
          type: array
          items:
            $ref: '#/components/schemas/NumberPoint'
          description: Values that stand outside the curve.
      additionalProperties: false
    CurvePoint:
      type: object
      required:
      - log_odds
      properties:
        log_odds:
          type: number
          format: double
        std_error:
          type:
          - number
          - 'null'
          format: double
          description: Approximate, and given the chosen penalty.
        share:
          type:
          - number
          - 'null'
          format: double
          description: Of the training rows. A row between two knots is shared between them.
    CurveTrend:
      type: string
      enum:
      - ascending
      - descending
    Curves:
      type: object
      properties:
        trend:
          type:
          - object
          - 'null'
          description: 'By number feature: the way that the probability must move as it grows. Such a feature is in no pair.'
          additionalProperties:
            $ref: '#/components/schemas/CurveTrend'
          propertyNames:
            type: string
        special:
          type:
          - object
          - 'null'
          description: 'By feature: values that stand outside its curve. By default, the placeholders that the fit finds.'
          additionalProperties:
            type: array
            items:
              $ref: '#/components/schemas/Label'
          propertyNames:
            type: string
        pairs:
          description: The most pairs to add, or a list of them. By default those that the data support, up to 15.
      additionalProperties: false
    CutoffPoint:
      type: object
      description: What approving every probability below `cutoff` would do.
      required:
      - cutoff
      - approval_rate
      properties:
        cutoff:
          type: number
          format: double
        approval_rate:
          type: number
          format: double
          description: Of all rows, with an outcome or without.
        default_rate:
          type:
          - number
          - 'null'
          format: double
          description: Among those approved whose outcome is known. Null if there are none.
        without_outcome:
          type: number
          format: double
          description: The share of those approved whose outcome is unknown.
    Dataset:
      allOf:
      - $ref: '#/components/schemas/Summary'
      - type: object
        required:
        - id
        - created_at
        - sha256
        properties:
          id:
            type: string
          name:
            type:
            - string
            - 'null'
          created_at:
            type: string
            description: RFC 3339.
          sha256:
            type: string
            description: Of the bytes that were sent.
          outcomes_of:
            type:
            - string
            - 'null'
            description: The model whose logged decisions it was made from. Only an admin key may use it, or see its columns.
      description: An uploaded table. It never changes.
    Datatype:
      type: string
      enum:
      - BOOL
      - UINT8
      - UINT16
      - UINT32
      - UINT64
      - INT8
      - INT16
      - INT32
      - INT64
      - FP16
      - FP32
      - FP64
      - BYTES
    DateForm:
      type: string
      description: How a column of numbers spells its dates.
      enum:
      - yyyymmdd
      - yyyymm
      - spreadsheet_days
      - period_days
      - period_weeks
      - period_months
      - period_quarters
      - period_years
    Decile:
      type: object
      required:
      - count
      - predicted
      - observed
      properties:
        count:
          type: number
          format: double
          description: Rows, by weight.
        predicted:
          type: number
          format: double
          description: The mean probability.
        observed:
          type: number
          format: double
          description: The default rate.
    Decision:
      type: string
      enum:
      - approve
      - decline
    Decisions:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/LoggedDecision'
        next:
          type:
          - string
          - 'null'
          description: Pass it as `after` for more; null on the last page.
        damaged:
          type: array
          items:
            type: string
          description: Files of the log that cannot be read. If there are any, some of this key's decisions may be missing.
        warning:
          type:
          - string
          - 'null'
          description: Says so in words.
    Derived:
      type: object
      description: A field that is worked out from a record's other fields.
      required:
      - name
      - expression
      properties:
        name:
          type: string
        expression:
          type: string
          description: SQL, over the raw fields.
      additionalProperties: false
    Details:
      type: object
      description: What only some kinds of event have.
      properties:
        from:
          type:
          - integer
          - 'null'
          format: int64
          description: The version that the alias had before, or that a revision was made from. By default null.
        rollback:
          type: boolean
          description: Whether `live` went back to an earlier version that had been live. By default false.
        breaks:
          type:
          - string
          - 'null'
          description: What a promotion with `breaking` was known to break. By default null.
        changes:
          type: object
          description: What a revision changed, by the model's field. By default {}.
          additionalProperties:
            $ref: '#/components/schemas/Change'
          propertyNames:
            type: string
        keys:
          type:
          - integer
          - 'null'
          format: int64
          description: How many keys an erasure named. By default null.
          minimum: 0
        dataset:
          type:
          - string
          - 'null'
          description: The id of the dataset that was uploaded or deleted. By default null.
        dataset_name:
          type:
          - string
          - 'null'
          description: By default null.
        format:
          type:
          - string
          - 'null'
          description: Of an export. By default null.
    Dialect:
      type: string
      description: A SQL engine.
      enum:
      - sqlite
      - postgres
      - duckdb
      - spark
      - bigquery
      - snowflake
    Drift:
      type: object
      description: How far applicants have moved from the training rows.
      required:
      - rows
      - score
      - features
      properties:
        rows:
          type: integer
          format: int64
          description: Records that were scored.
          minimum: 0
        refused:
          type: integer
          format: int64
          description: Records that were refused for a value that training did not have. Each counts in its feature's unseen band.
          minimum: 0
        score:
          $ref: '#/components/schemas/Stability'
        features:
          type: array
          items:
            $ref: '#/components/schemas/FeatureStability'
    DriftStatus:
      type: string
      description: '`stable` is an index below 0.1, and `watch` one below 0.25.'
      enum:
      - insufficient_data
      - stable
      - watch
      - shifted
    DropReason:
      type: string
      enum:
      - identifier
      - date
      - constant
      - empty
      - too_many_levels
      - validation
      - low_information_value
      - target_input
      - not_selected
      - time
    Dropped:
      type: object
      description: A column that the fit left out.
      required:
      - name
      - reason
      properties:
        name:
          type: string
        reason:
          $ref: '#/components/schemas/DropReason'
    Erased:
      type: object
      description: What an erasure did.
      required:
      - decisions
      - datasets
      properties:
        decisions:
          type: integer
          format: int64
          description: How many decisions the keys had in the storage. Those in another replica's journal are erased and not counted.
          minimum: 0
        datasets:
          type: array
          items:
            type: string
          description: The ids of the datasets of outcomes that hold one of the keys, or that are being made. Delete them too.
        damaged:
          type: array
          items:
            type: string
          description: Files of the log that are damaged, and may still hold some of the decisions. Remove them, or restore them and erase again.
    Error:
      type: object
      description: Why something failed. The text may quote customers' values, so log only `internal` and `unavailable` ones.
      required:
      - code
      - detail
      properties:
        code:
          $ref: '#/components/schemas/Code'
          description: The kind of error.
        detail:
          type: string
          description: The cause and the remedy.
        errors:
          type: array
          items:
            $ref: '#/components/schemas/FieldError'
          description: The bad fields, up to 100.
    Estimate:
      type: object
      description: A term's estimate. What cannot be known, or would mislead, is null.
      required:
      - estimate
      properties:
        estimate:
          type: number
          format: double
        std_error:
          type:
          - number
          - 'null'
          format: double
        z:
          type:
          - number
          - 'null'
          format: double
        p_value:
          type:
          - number
          - 'null'
          format: double
        interval:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: 95%, by Wald's method.
        odds_ratio:
          type:
          - number
          - 'null'
          format: double
    EvaluateOptions:
      type: object
      required:
      - dataset
      properties:
        dataset:
          type: string
          description: An id, or a name.
        against:
          type:
          - string
          - 'null'
          description: Another version to measure on the same rows, such as `credit@2`.
        target:
          type:
          - string
          - 'null'
          description: The outcome's column, where it is not the model's own target.
        where:
          type:
          - string
          - 'null'
          description: A SQL condition that chooses the rows, in place of the `where` of the model's fit.
        by:
          type:
          - string
          - 'null'
          description: 'A column to give figures by: one segment for each of its levels, or each period of its dates.'
        period:
          oneOf:
          - $ref: '#/components/schemas/Period'
            description: For a `by` column of dates. By default `quarter`.
          - type: 'null'
        sampled:
          type:
          - boolean
          - 'null'
          description: |-
            For a model with a `population_rate`: whether these rows were sampled as its training rows were. By default
            their default rate decides.
        weight:
          type:
          - boolean
          - 'null'
          description: '`false` leaves the rows unweighted. A model with sampling weights needs that for a dataset without its column.'
        as_of:
          type:
          - string
          - 'null'
          description: 'For a model with `time`: the day on which these outcomes were taken, such as `2025-01-15`.'
        reference:
          type:
          - string
          - 'null'
          description: The segment to compare the others with. By default the one that is approved most, of those that are large enough.
      additionalProperties: false
      example:
        dataset: demo
    Evaluation:
      type: object
      description: A model on a dataset.
      required:
      - dataset
      - rows
      - rows_unseen
      - notes
      properties:
        dataset:
          type: string
          description: The id of the dataset.
        dataset_name:
          type:
          - string
          - 'null'
          description: Its name, if it has one.
        rows:
          type: integer
          format: int64
          description: Every row of the dataset. `metrics.rows` counts those with a known outcome.
          minimum: 0
        rows_unseen:
          type: integer
          format: int64
          description: Rows with a value that training did not have, which were scored as `average`.
          minimum: 0
        sampled:
          type:
          - boolean
          - 'null'
          description: 'For a model with a `population_rate`: whether the rows were weighted as its training rows were.'
        metrics:
          oneOf:
          - $ref: '#/components/schemas/Metrics'
            description: Present where the dataset has the target, with both classes.
          - type: 'null'
        drift:
          oneOf:
          - $ref: '#/components/schemas/Drift'
            description: Absent for a model that has no training figures.
          - type: 'null'
        against:
          oneOf:
          - $ref: '#/components/schemas/Comparison'
          - type: 'null'
        swaps:
          oneOf:
          - $ref: '#/components/schemas/Swaps'
            description: With `against`, where both versions have a cut-off.
          - type: 'null'
        cutoffs:
          type: array
          items:
            $ref: '#/components/schemas/CutoffPoint'
          description: At about every 5% of the rows, from the strictest.
        cutoff:
          oneOf:
          - $ref: '#/components/schemas/CutoffPoint'
            description: At the model's own cut-off.
          - type: 'null'
        grades:
          type: array
          items:
            $ref: '#/components/schemas/GradeTest'
          description: For a model with grades, on a dataset with outcomes.
        by:
          type:
          - string
          - 'null'
          description: The column that `segments` are by.
        segments:
          type: array
          items:
            $ref: '#/components/schemas/Segment'
        reference:
          type:
          - string
          - 'null'
          description: The segment that the others' `approval_ratio` and `contributions` are measured against.
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
          description: Why the figures may mislead.
        notes:
          type: array
          items:
            type: string
          description: What was left out, and why.
    Event:
      allOf:
      - $ref: '#/components/schemas/Details'
      - type: object
        required:
        - revision
        - action
        - created_at
        properties:
          revision:
            type: integer
            format: int64
            description: Its place among all of the server's events.
          model:
            type: string
            description: Absent for an ordinary dataset.
          action:
            $ref: '#/components/schemas/Action'
          version:
            type:
            - integer
            - 'null'
            format: int64
          alias:
            type:
            - string
            - 'null'
          actor:
            type:
            - string
            - 'null'
            description: The label of the key that asked for it; null on a server without keys.
          note:
            type:
            - string
            - 'null'
            description: What the caller said about it.
          held_back:
            type:
            - string
            - 'null'
            description: Why the version that it added did not go live.
          log:
            oneOf:
            - $ref: '#/components/schemas/LogSetting'
              description: The setting that `set_log` made.
            - type: 'null'
          created_at:
            type: string
            description: RFC 3339.
      description: Something that a key did.
    Example:
      type: object
      description: A cell and where it is.
      required:
      - value
      - line
      properties:
        value:
          type: string
        line:
          type: integer
          format: int64
          description: From 1. In JSON and Parquet, the record's number.
          minimum: 0
    Explain:
      type: string
      description: '`true` explains a prediction in full, and `reasons` leaves out the contributions.'
      enum:
      - 'false'
      - reasons
      - 'true'
    Failure:
      type: object
      description: The protocol's error.
      required:
      - error
      properties:
        error:
          type: string
    Feature:
      allOf:
      - $ref: '#/components/schemas/Field'
      - type: object
        properties:
          mean_effect:
            type:
            - number
            - 'null'
            format: double
            description: The training mean of the feature's terms, with a number measured from `fill`.
          importance:
            type:
            - number
            - 'null'
            format: double
            description: The mean absolute contribution over the training rows.
          iv:
            type:
            - number
            - 'null'
            format: double
            description: Information value.
          reason_code:
            type:
            - string
            - 'null'
            description: The lender's own code for this feature as a reason.
      description: A field that adds to the log-odds.
    FeatureStability:
      allOf:
      - $ref: '#/components/schemas/Stability'
      - type: object
        required:
        - name
        properties:
          name:
            type: string
    Field:
      type: object
      description: A field of a record, and what training showed of it.
      required:
      - name
      - type
      properties:
        name:
          type: string
        type:
          $ref: '#/components/schemas/FieldType'
        nullable:
          type: boolean
          description: Whether training had missing values.
        fill:
          type:
          - number
          - 'null'
          format: double
          description: The training mean, which stands in for a missing number.
        min:
          type:
          - number
          - 'null'
          format: double
        max:
          type:
          - number
          - 'null'
          format: double
        percent:
          type: boolean
          description: Trained on percentages, held as fractions.
        currency:
          type:
          - string
          - 'null'
          description: The currency that training's cells were written in. An amount in another is refused.
        levels:
          type: array
          items:
            type: string
          description: A level without a coefficient is the reference.
        rare_levels:
          type: array
          items:
            type: string
          description: Levels that under 10 training rows had. They could identify a customer, so a score key is never shown them.
        numeric:
          type: boolean
          description: The levels are numbers, and match however they are written.
        spellings:
          type: object
          description: Other ways in which training spelt a level.
          additionalProperties:
            type: array
            items:
              type: string
          propertyNames:
            type: string
        special:
          type: array
          items:
            type: number
            format: double
          description: |-
            Placeholders such as -999. Each has a term or bin of its own, is null in an expression, and is no part of
            the mean or the range.
        unseen_special:
          type: array
          items:
            type: number
            format: double
          description: Special values of a scorecard that training did not have. They are unseen, and not ordinary numbers.
        day_first:
          type:
          - boolean
          - 'null'
          description: How to read a date such as 01/02/2024. Without this, such a date is refused.
        day_numbers:
          type: boolean
          description: Training had a spreadsheet's day numbers, such as 45352, so those are read as dates too.
        first_year:
          type:
          - integer
          - 'null'
          format: int32
          description: The first of the hundred years in which a date's two-digit year lies. By default 1970.
          minimum: 0
    FieldError:
      type: object
      description: What is wrong with one field of one record.
      required:
      - field
      - message
      properties:
        record:
          type:
          - integer
          - 'null'
          description: The record's position in the batch, from 0.
          minimum: 0
        field:
          type: string
          description: The field's name.
        message:
          type: string
          description: What is wrong with it.
    FieldType:
      type: string
      enum:
      - number
      - category
      - date
    FieldWarning:
      type: object
      required:
      - code
      - field
      properties:
        code:
          $ref: '#/components/schemas/FieldWarningCode'
        field:
          type: string
    FieldWarningCode:
      type: string
      enum:
      - out_of_range
      - unseen
    FileForm:
      type: object
      required:
      - file
      properties:
        file:
          type: string
          format: binary
          description: A table as CSV, JSON, NDJSON, Parquet, a workbook, or a SAS, SPSS or Stata file. It may be in a zip, gzip or zstd file.
    Fit:
      type: object
      required:
      - solver
      - converged
      - iterations
      - loss
      - log_likelihood
      - l2
      - rows
      - rows_skipped
      - positives
      properties:
        solver:
          $ref: '#/components/schemas/Solver'
        converged:
          type: boolean
          description: Whether every training probability is within 1e-6 of the exact optimum's.
        iterations:
          type: integer
          format: int64
          minimum: 0
        loss:
          type: number
          format: double
          description: The objective J, with its penalties.
        loss_history:
          type: array
          items:
            type: number
            format: double
          description: J after 0, 1, 2, … updates, up to 10,000. Lists leave it out.
        log_likelihood:
          type: number
          format: double
        l2:
          type: number
          format: double
          description: 'The ridge strength: given, chosen by cross-validation, or applied to separating features alone.'
        rows:
          type: integer
          format: int64
          description: Training rows.
          minimum: 0
        rows_skipped:
          type: integer
          format: int64
          description: Rows with a missing or unlisted target, or a weight of zero.
          minimum: 0
        positives:
          type: integer
          format: int64
          description: Training rows with Y=1.
          minimum: 0
    FitMetrics:
      type: object
      properties:
        training:
          oneOf:
          - $ref: '#/components/schemas/Metrics'
            description: Absent for a model that was fitted elsewhere.
          - type: 'null'
        validation:
          oneOf:
          - $ref: '#/components/schemas/Metrics'
          - type: 'null'
        sampled:
          type:
          - boolean
          - 'null'
          description: |-
            Under `population_rate`: whether the validation rows were taken to be sampled as the training rows were, and so
            got their class weights.
    FitOptions:
      type: object
      description: The options of a fit. Only `dataset` and `target` are required.
      required:
      - dataset
      - target
      properties:
        dataset:
          type: string
          description: The training data's id, or a name for the newest dataset of that name.
        target:
          type: string
          description: The column that shows which loans defaulted. Rows without a value are skipped.
        positive:
          description: The label, or labels, that mean default. Inferred only for 0/1, true/false, yes/no, y/n, bad/good, defaulted/repaid and 是/否.
        negative:
          description: The label, or labels, that mean repaid. Rows with a label in neither list are skipped.
        derive:
          type:
          - object
          - 'null'
          description: By name, SQL expressions over the columns, such as `balance / credit_limit`. Callers send the raw fields.
          additionalProperties:
            type: string
          propertyNames:
            type: string
        where:
          type:
          - string
          - 'null'
          description: A SQL condition, such as `product = 'auto'`. Rows for which it is not true are skipped.
        features:
          type:
          - array
          - 'null'
          items:
            type: string
          description: The columns to use. By default, all but identifiers, dates, constant columns and text with over 1,000 levels.
        exclude:
          type:
          - array
          - 'null'
          items:
            type: string
          description: Columns to leave out.
        max_features:
          type:
          - integer
          - 'null'
          description: 'Keeps at most this many features: those that predict best together on the training rows.'
          minimum: 0
        categorical:
          type:
          - array
          - 'null'
          items:
            type: string
          description: Columns whose values are levels even though they are numbers.
        reference:
          type:
          - object
          - 'null'
          description: By feature, the level that others are compared with. By default the most frequent.
          additionalProperties:
            $ref: '#/components/schemas/Label'
          propertyNames:
            type: string
        weight:
          type:
          - string
          - 'null'
          description: A column of weights.
        weight_kind:
          oneOf:
          - $ref: '#/components/schemas/WeightKind'
            description: '`count` if a row is that many loans, or `sample` if it is one loan. By default only a summary table has counts.'
          - type: 'null'
        group:
          oneOf:
          - $ref: '#/components/schemas/Grouping'
            description: The column whose rows belong together, such as a customer's id. By default it is looked for, and `false` stops that.
          - type: 'null'
        time:
          oneOf:
          - $ref: '#/components/schemas/TimeOptions'
            description: How long each loan was watched. Young loans then count rightly, and each horizon gets a probability.
          - type: 'null'
        l2:
          oneOf:
          - $ref: '#/components/schemas/Ridge'
            description: The ridge strength, or `cv` to choose it by cross-validation. By default the fit is maximum likelihood.
          - type: 'null'
        l1:
          type:
          - number
          - 'null'
          format: double
          description: The lasso strength. Unused terms become exactly 0.
        signs:
          type:
          - object
          - 'null'
          description: 'By number feature, `positive` or `negative`: its coefficient is bounded at 0.'
          additionalProperties:
            $ref: '#/components/schemas/Sign'
          propertyNames:
            type: string
        solver:
          oneOf:
          - $ref: '#/components/schemas/Solver'
            description: '`auto`, `gd`, `lbfgs` or `newton`. All reach the same optimum.'
          - type: 'null'
        learning_rate:
          type:
          - number
          - 'null'
          format: double
          description: The fixed step of textbook gradient descent. Without it, `gd` chooses its own steps.
        max_iterations:
          type:
          - integer
          - 'null'
          format: int64
          description: Stop after this many updates, and store the model as not converged if it has not.
          minimum: 0
        unseen:
          oneOf:
          - $ref: '#/components/schemas/Unseen'
            description: '`reject` or `average`: what scoring does with a level or a null that training did not have.'
          - type: 'null'
        placeholders:
          oneOf:
          - $ref: '#/components/schemas/Placeholders'
            description: '`separate` gives codes such as -999 an effect of their own. `numbers` fits them as amounts.'
          - type: 'null'
        validation:
          oneOf:
          - $ref: '#/components/schemas/Validation'
            description: 'Rows to measure the model on: `holdout`, `folds`, `dataset`, or `column` with `from`.'
          - type: 'null'
        population_rate:
          type:
          - number
          - 'null'
          format: double
          description: The default rate of the population that the data were sampled from.
        points:
          oneOf:
          - $ref: '#/components/schemas/Points'
            description: Adds a score in points, by `base`, `odds` and `pdo`.
          - type: 'null'
        scorecard:
          oneOf:
          - $ref: '#/components/schemas/Scorecard'
            description: Bins every feature and fits on weight of evidence.
          - type: 'null'
        curves:
          oneOf:
          - $ref: '#/components/schemas/Curves'
            description: Fits a smooth curve for each feature, and tables for pairs of them. `{}` is enough.
          - type: 'null'
        reason_codes:
          type:
          - object
          - 'null'
          description: By feature, the lender's own code for it as a reason.
          additionalProperties:
            type: string
          propertyNames:
            type: string
        fields:
          type:
          - object
          - 'null'
          description: By input, a second name under which callers may send it, such as `bureau.debtRatio`.
          additionalProperties:
            type: string
          propertyNames:
            type: string
        grades:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Grade'
          description: Risk grades, from the safest. A prediction gets the first whose `below` its probability is under.
        cutoff:
          type:
          - number
          - 'null'
          format: double
          description: The decision is `approve` below this probability, and otherwise `decline`.
        note:
          type:
          - string
          - 'null'
          description: Free text, shown in the history and the report.
        promote:
          type:
          - boolean
          - 'null'
          description: Whether the new version goes live. By default a model's first fit does, unless its verdict is `fail`.
        breaking:
          type:
          - boolean
          - 'null'
          description: 'With `promote`: it goes live even if it needs an input that the live version does not, or lacks one of its outputs.'
      additionalProperties: false
      example:
        dataset: loans
        target: default
        solver: gd
    Format:
      type: string
      enum:
      - json
      - sql
      - pmml
      - csv
    Grade:
      type: object
      required:
      - name
      properties:
        name:
          type: string
        below:
          type:
          - number
          - 'null'
          format: double
          description: The probability that the grade stays under. The last grade has none, and takes all the rest.
      additionalProperties: false
    GradeTest:
      type: object
      description: Whether a grade defaulted as predicted. The rates are null for a grade without rows.
      required:
      - name
      - rows
      - defaults
      properties:
        name:
          type: string
        share:
          type:
          - number
          - 'null'
          format: double
          description: Of all rows, with an outcome or without.
        rows:
          type: number
          format: double
          description: Those with an outcome, by weight.
        defaults:
          type: number
          format: double
        observed:
          type:
          - number
          - 'null'
          format: double
          description: The default rate.
        predicted:
          type:
          - number
          - 'null'
          format: double
          description: The mean probability.
        p_value:
          type:
          - number
          - 'null'
          format: double
          description: Of Jeffreys' test. A small one says that the grade defaulted more than predicted.
    Group:
      type: object
      description: Rows that belong together, such as those of one customer.
      required:
      - column
      - groups
      properties:
        column:
          type: string
        groups:
          type: integer
          format: int64
          description: Among the training rows.
          minimum: 0
    Grouping:
      oneOf:
      - type: boolean
      - type: string
    Horizon:
      type: object
      description: The probability of a default within some months.
      required:
      - months
      - probability
      properties:
        months:
          type: integer
          format: int32
          minimum: 0
        probability:
          type: number
          format: double
    InferRequest:
      type: object
      required:
      - inputs
      properties:
        id:
          type:
          - string
          - 'null'
        parameters:
          oneOf:
          - $ref: '#/components/schemas/BinaryChoice'
          - type: 'null'
        inputs:
          type: array
          items:
            $ref: '#/components/schemas/Input'
        outputs:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Wanted'
          description: By default, all that the model has.
      example:
        inputs:
        - name: age
          shape:
          - 1
          datatype: FP64
          data:
          - 41
        - name: income
          shape:
          - 1
          datatype: FP64
          data:
          - 52000
        - name: debt_ratio
          shape:
          - 1
          datatype: FP64
          data:
          - 0.3
        - name: late_payments
          shape:
          - 1
          datatype: INT64
          data:
          - 0
        - name: housing
          shape:
          - 1
          datatype: BYTES
          data:
          - rent
    InferResponse:
      type: object
      required:
      - model_name
      - model_version
      - outputs
      properties:
        model_name:
          type: string
        model_version:
          type: string
        id:
          type:
          - string
          - 'null'
        parameters:
          oneOf:
          - $ref: '#/components/schemas/Warned'
          - type: 'null'
        outputs:
          type: array
          items:
            $ref: '#/components/schemas/OutputTensor'
    Input:
      type: object
      required:
      - name
      - shape
      - datatype
      properties:
        name:
          type: string
          description: A feature's name. A model of numbers only also takes one tensor of any name, with a column for each feature.
        shape:
          type: array
          items:
            type: integer
            format: int64
            minimum: 0
          description: '`[n]` or `[n, 1]` for one feature.'
        datatype:
          $ref: '#/components/schemas/Datatype'
        parameters:
          oneOf:
          - $ref: '#/components/schemas/InputParameters'
          - type: 'null'
        data:
          type:
          - array
          - 'null'
          items: {}
          description: In row-major order, flat or nested. NaN, null and the empty string are missing values.
    InputParameters:
      type: object
      properties:
        binary_data_size:
          type:
          - integer
          - 'null'
          description: The tensor's bytes after the JSON, in place of `data`.
          minimum: 0
    Job:
      type: object
      description: A fit in the background.
      required:
      - id
      - state
      - model
      - dataset
      - promoted
      - warnings
      - created_at
      properties:
        id:
          type: string
        state:
          $ref: '#/components/schemas/JobState'
        model:
          type: string
        dataset:
          type: string
          description: The training data's id.
        version:
          type:
          - integer
          - 'null'
          format: int64
          description: The version that it made.
        promoted:
          type: boolean
          description: Whether that version went live.
        held_back:
          type:
          - string
          - 'null'
          description: Why the version is not safe to go live, if its verdict is `fail` and it was not promoted.
        progress:
          oneOf:
          - $ref: '#/components/schemas/Progress'
          - type: 'null'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
          description: The model's.
        verdict:
          oneOf:
          - $ref: '#/components/schemas/Verdict'
          - type: 'null'
        error:
          oneOf:
          - $ref: '#/components/schemas/Error'
            description: Why it failed.
          - type: 'null'
        created_at:
          type: string
          description: RFC 3339.
        started_at:
          type:
          - string
          - 'null'
        finished_at:
          type:
          - string
          - 'null'
    JobState:
      type: string
      enum:
      - queued
      - running
      - succeeded
      - failed
      - cancelled
    KeysToErase:
      type: object
      required:
      - keys
      properties:
        keys:
          type: array
          items:
            type: string
          description: Up to 10,000 values of the log's key field.
      additionalProperties: false
      example:
        keys:
        - A-1001
        - A-1002
    Label:
      oneOf:
      - type: string
      - type: number
        format: double
      - type: boolean
      description: A value of a column.
    LevelPoint:
      allOf:
      - $ref: '#/components/schemas/CurvePoint'
      - type: object
        required:
        - level
        properties:
          level:
            type: string
    List_About_BackTest:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/About_BackTest'
        next:
          type:
          - string
          - 'null'
          description: Pass it as `after` for more; null on the last page.
    List_Dataset:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Dataset'
        next:
          type:
          - string
          - 'null'
          description: Pass it as `after` for more; null on the last page.
    List_Event:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Event'
        next:
          type:
          - string
          - 'null'
          description: Pass it as `after` for more; null on the last page.
    List_Job:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Job'
        next:
          type:
          - string
          - 'null'
          description: Pass it as `after` for more; null on the last page.
    List_ModelSummary:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/ModelSummary'
        next:
          type:
          - string
          - 'null'
          description: Pass it as `after` for more; null on the last page.
    List_Version:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Version'
        next:
          type:
          - string
          - 'null'
          description: Pass it as `after` for more; null on the last page.
    LogSetting:
      type: object
      description: What a model's decision log keeps.
      required:
      - key
      - days
      properties:
        key:
          type: string
          description: The field that every record must carry, and by which its decisions are found.
        days:
          type: integer
          format: int32
          description: How long each decision is kept.
          maximum: 36500
          minimum: 1
      additionalProperties: false
      example:
        key: application_id
        days: 760
    LoggedDecision:
      type: object
      description: One answer, with the record that it was given for.
      required:
      - id
      - at
      - version
      - record
      - probability
      - reasons
      properties:
        id:
          type: string
        at:
          type: string
          description: RFC 3339.
        version:
          type: integer
          format: int64
        caller:
          type:
          - string
          - 'null'
          description: The label of the key that asked; null on a server without keys.
        reference:
          type:
          - string
          - 'null'
          description: The address that was asked, such as `credit` or `credit@3`. Null if a release before 0.3.0 logged it.
        request:
          type:
          - string
          - 'null'
          description: The request's `Idempotency-Key`, or else the caller's own `X-Request-Id`.
        record:
          type: object
          description: The model's inputs, as it read them, and nothing else.
          additionalProperties: true
        probability:
          type: number
          format: double
        score:
          type:
          - number
          - 'null'
          format: double
        grade:
          type:
          - string
          - 'null'
        decision:
          type:
          - string
          - 'null'
          description: '`approve` or `decline`.'
        reasons:
          type: array
          items:
            $ref: '#/components/schemas/LoggedReason'
          description: Worst first, whether or not the caller asked for them.
    LoggedReason:
      type: object
      required:
      - feature
      - contribution
      properties:
        feature:
          type: string
        code:
          type:
          - string
          - 'null'
        contribution:
          type: number
          format: double
    Mark:
      type: string
      enum:
      - point
      - comma
    MeanProbabilities:
      type: object
      description: Of the records that both versions scored. Null until there is one.
      properties:
        live:
          type:
          - number
          - 'null'
          format: double
        shadow:
          type:
          - number
          - 'null'
          format: double
    Means:
      type: object
      description: Means over some rows. A model that was fitted elsewhere may lack them.
      required:
      - effects
      properties:
        log_odds:
          type:
          - number
          - 'null'
          format: double
        effects:
          type: array
          items:
            type:
            - number
            - 'null'
            format: double
          description: Of each feature's terms, in order, with a number measured from its `fill`.
    MeasuredOn:
      type: object
      description: The dataset that a revision or an import was measured on.
      required:
      - dataset
      properties:
        dataset:
          type: string
          description: Its id.
        dataset_name:
          type:
          - string
          - 'null'
        weighted:
          type: boolean
          description: Whether its rows were weighted by the model's column of weights.
        as_of:
          type:
          - string
          - 'null'
          description: 'For a model with `time`: the day on which its outcomes were taken.'
        target:
          oneOf:
          - $ref: '#/components/schemas/Target'
            description: If it has outcomes.
          - type: 'null'
    Metrics:
      type: object
      required:
      - auc
      - gini
      - ks
      - rows
      - positives
      - rows_unseen
      properties:
        auc:
          type: number
          format: double
          description: The chance that a bad row scores above a good one, with a tie as one half.
        auc_std_error:
          type:
          - number
          - 'null'
          format: double
          description: By DeLong's method, counting groups and sampling weights.
        auc_interval:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: 95%.
        gini:
          type: number
          format: double
          description: 2 · AUC − 1.
        ks:
          type: number
          format: double
          description: The widest gap between the score distributions of goods and bads.
        brier:
          type:
          - number
          - 'null'
          format: double
          description: The mean of (y − p)². Null, as `log_loss` is, if the model was recalibrated and these rows could not be scored again.
        log_loss:
          type:
          - number
          - 'null'
          format: double
        rows:
          type: integer
          format: int64
          minimum: 0
        positives:
          type: integer
          format: int64
          minimum: 0
        rows_unseen:
          type: integer
          format: int64
          description: Rows with a value that training did not have, which were scored as `average`.
          minimum: 0
        independent_loans:
          type:
          - number
          - 'null'
          format: double
          description: 'For rows with groups, sampling weights or class weights: the independent loans that would tell as much.'
        roc:
          type: array
          items:
            $ref: '#/components/schemas/RocPoint'
          description: Points of the ROC curve, from the highest cut-off down. Lists leave it out.
        calibration:
          type: array
          items:
            $ref: '#/components/schemas/Decile'
          description: By decile of probability, lowest first. Lists leave it out.
        time:
          oneOf:
          - $ref: '#/components/schemas/TermStructure'
            description: For a model with `time`. Lists leave it out.
          - type: 'null'
    MissingBin:
      type: string
      description: What a missing value scores.
      enum:
      - own
      - neutral
      - worst
    Model:
      type: object
      description: A fitted or imported model. Only `intercept` and `coefficients` are needed in an import.
      required:
      - intercept
      - coefficients
      properties:
        format:
          type: integer
          format: int32
          description: The version of this document's layout.
          minimum: 0
        fingerprint:
          type: string
          description: SHA-256 of the whole document. In format 1, of all that decides a score.
        parent:
          type:
          - integer
          - 'null'
          format: int64
          description: The version that this one revises.
        note:
          type:
          - string
          - 'null'
          description: Free text from whoever made the version.
        dataset:
          type:
          - string
          - 'null'
          description: The id of the training data.
        dataset_name:
          type:
          - string
          - 'null'
          description: Its name, if it had one.
        target:
          type:
          - string
          - 'null'
          description: The column that was predicted.
        positive:
          type: array
          items:
            type: string
          description: The labels that are Y=1.
        negative:
          type: array
          items:
            type: string
          description: The labels that are Y=0.
        options:
          type: object
          description: The options that the fit was given.
          additionalProperties: true
        unseen:
          $ref: '#/components/schemas/Unseen'
          description: What happens to a value that training did not have.
        missing_tokens:
          type: array
          items:
            type: string
          description: Values that are read as null.
        decimal:
          oneOf:
          - $ref: '#/components/schemas/Mark'
            description: The decimal mark of the training file, where the file showed it.
          - type: 'null'
        screens_placeholders:
          type: boolean
          description: A number such as -1 or 9999999 that lies outside the training range counts as unseen.
        exact_numbers:
          type: boolean
          description: Ranges are not rounded, and a single-precision tensor is widened as it is. It comes from format 1.
        literal_values:
          type: boolean
          description: |-
            `t` is not `true`, labelled numbers are their codes, text can be ordered against a number, and no comparison
            sees a placeholder. It comes from formats 1 and 2.
        coded:
          type: array
          items:
            type: string
          description: Stata or SPSS columns that training read by their codes, though they had labels.
        derived:
          type: array
          items:
            $ref: '#/components/schemas/Derived'
          description: The fields that the fit worked out from others. Callers do not send them.
        inputs:
          type: array
          items:
            $ref: '#/components/schemas/Field'
          description: |-
            The raw fields that the derived features read. For one that is a feature too, that entry decides which values
            are accepted.
        where:
          type:
          - string
          - 'null'
          description: The condition that chose the training rows.
        features:
          type: array
          items:
            $ref: '#/components/schemas/Feature'
          description: The values that add to the log-odds.
        dropped:
          type: array
          items:
            $ref: '#/components/schemas/Dropped'
          description: Columns that were left out.
        intercept:
          $ref: '#/components/schemas/Estimate'
          description: The log-odds when every term is zero.
        coefficients:
          type: array
          items:
            $ref: '#/components/schemas/Coefficient'
          description: In the columns' own units.
        time:
          oneOf:
          - $ref: '#/components/schemas/Timing'
            description: For a fit with `time`.
          - type: 'null'
        mean_log_odds:
          type:
          - number
          - 'null'
          format: double
          description: The mean log-odds of the training rows, from which contributions are measured.
        centres:
          oneOf:
          - $ref: '#/components/schemas/Means'
            description: What a score is summed from, where that differs from `mean_log_odds` and each `mean_effect`.
          - type: 'null'
        points:
          oneOf:
          - $ref: '#/components/schemas/Points'
            description: The scale of `score`.
          - type: 'null'
        scorecard:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Card'
          description: Each feature's bins. The coefficients then multiply their weights of evidence.
        curves:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Curve'
          description: What each feature adds to the log-odds, in place of `coefficients`.
        pairs:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Pair'
          description: What pairs of features add beyond their curves.
        whole_points:
          type: boolean
          description: Each bin's points are whole, and the probability is the one that their sum gives.
        base_points:
          type:
          - number
          - 'null'
          format: double
          description: The `(base)` row of a table of points. The score is this and its bins' points.
        grades:
          type: array
          items:
            $ref: '#/components/schemas/Grade'
          description: A prediction gets the first grade whose bound its probability is under.
        cutoff:
          type:
          - number
          - 'null'
          format: double
          description: The decision is `approve` below this probability, and otherwise `decline`.
        fields:
          type: object
          description: 'By input: a second name under which callers may send it.'
          additionalProperties:
            type: string
          propertyNames:
            type: string
        group:
          oneOf:
          - $ref: '#/components/schemas/Group'
            description: The column whose rows belong together, such as a customer's.
          - type: 'null'
        weight_kind:
          oneOf:
          - $ref: '#/components/schemas/WeightKind'
            description: For a fit with a `weight`.
          - type: 'null'
        sampling:
          oneOf:
          - $ref: '#/components/schemas/Sampling'
            description: For a fit with a `population_rate`.
          - type: 'null'
        calibration:
          oneOf:
          - $ref: '#/components/schemas/Calibration'
            description: The latest recalibration. `fit` describes the model before any.
          - type: 'null'
        fit:
          oneOf:
          - $ref: '#/components/schemas/Fit'
            description: How the fit went.
          - type: 'null'
        metrics:
          oneOf:
          - $ref: '#/components/schemas/FitMetrics'
            description: How well the model predicts.
          - type: 'null'
        measured_on:
          oneOf:
          - $ref: '#/components/schemas/MeasuredOn'
            description: The rows of a revision's or an import's `dataset`. They then stand in for the training rows.
          - type: 'null'
        rates:
          oneOf:
          - $ref: '#/components/schemas/Rates'
            description: What cut-offs and grades do to the rows that it was measured on.
          - type: 'null'
        notes:
          type: array
          items:
            type: string
          description: Which figures are left out, and how to get them.
        verdict:
          oneOf:
          - $ref: '#/components/schemas/Verdict'
            description: Whether it can be relied on.
          - type: 'null'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
          description: What to look into before using the model.
        correlations:
          oneOf:
          - $ref: '#/components/schemas/Correlations'
            description: Lists leave it out.
          - type: 'null'
        baseline:
          oneOf:
          - $ref: '#/components/schemas/Baseline'
            description: The training distributions that drift is measured from.
          - type: 'null'
    ModelMetadata:
      type: object
      required:
      - name
      - versions
      - platform
      - inputs
      - outputs
      properties:
        name:
          type: string
        versions:
          type: array
          items:
            type: string
        platform:
          type: string
        inputs:
          type: array
          items:
            $ref: '#/components/schemas/TensorMetadata'
        outputs:
          type: array
          items:
            $ref: '#/components/schemas/TensorMetadata'
    ModelSummary:
      type: object
      required:
      - name
      - newest
      - versions
      - aliases
      properties:
        name:
          type: string
        live:
          type:
          - integer
          - 'null'
          format: int64
          description: The version that the bare name scores with.
        newest:
          type: integer
          format: int64
        versions:
          type: integer
          description: How many it has.
          minimum: 0
        aliases:
          type: object
          additionalProperties:
            type: integer
            format: int64
          propertyNames:
            type: string
    NameCase:
      type: string
      description: The letter case in which a table has its names.
      enum:
      - exact
      - lower
      - upper
    NewVersion:
      allOf:
      - $ref: '#/components/schemas/Version'
      - type: object
        properties:
          held_back:
            type:
            - string
            - 'null'
            description: Why it did not go live.
      description: The answer to an import or a revision.
    NumberPoint:
      allOf:
      - $ref: '#/components/schemas/CurvePoint'
      - type: object
        required:
        - x
        properties:
          x:
            type: number
            format: double
    OutputTensor:
      type: object
      required:
      - name
      - shape
      - datatype
      properties:
        name:
          type: string
        shape:
          type: array
          items:
            type: integer
            minimum: 0
        datatype:
          type: string
        parameters:
          oneOf:
          - $ref: '#/components/schemas/BinarySize'
          - type: 'null'
        data:
          type:
          - array
          - 'null'
          items: {}
          description: Numbers, or text for `BYTES`.
    Pair:
      type: object
      description: What two features add together, beyond their own curves. Each is credited with half of it.
      required:
      - features
      - rows
      - columns
      - log_odds
      properties:
        features:
          type: array
          items:
            type: string
        importance:
          type:
          - number
          - 'null'
          format: double
          description: The mean absolute contribution over the training rows.
        rows:
          type: array
          items:
            $ref: '#/components/schemas/PairBin'
          description: The bins of the first feature.
        columns:
          type: array
          items:
            $ref: '#/components/schemas/PairBin'
          description: The bins of the second feature.
        log_odds:
          type: array
          items:
            type: array
            items:
              type: number
              format: double
          description: By row and column.
      additionalProperties: false
    PairBin:
      type: object
      description: Some levels, the missing values, some special values, or else the numbers in [`lower`, `upper`).
      properties:
        lower:
          type:
          - number
          - 'null'
          format: double
        upper:
          type:
          - number
          - 'null'
          format: double
        levels:
          type:
          - array
          - 'null'
          items:
            type: string
        missing:
          type: boolean
        special:
          type: array
          items:
            type: number
            format: double
      additionalProperties: false
    PairedTest:
      type: object
      description: DeLong's paired test that two AUCs are equal.
      required:
      - difference
      properties:
        difference:
          type: number
          format: double
          description: The evaluated model's AUC less the other's.
        std_error:
          type:
          - number
          - 'null'
          format: double
        z:
          type:
          - number
          - 'null'
          format: double
        p_value:
          type:
          - number
          - 'null'
          format: double
    Period:
      type: string
      enum:
      - month
      - quarter
      - year
    Placeholders:
      type: string
      enum:
      - separate
      - numbers
    Points:
      type: object
      description: score = base + (pdo / ln 2) · (ln((1−p)/p) − ln odds).
      properties:
        base:
          type: number
          format: double
          description: The score at `odds`. By default 600.0.
        odds:
          type: number
          format: double
          description: Goods to one bad. By default 50.0.
        pdo:
          type: number
          format: double
          description: The points that double the odds. By default 20.0.
      additionalProperties: false
    Prediction:
      type: object
      required:
      - probability
      properties:
        probability:
          type: number
          format: double
          description: p(Y=1|x), that the customer defaults.
        horizons:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Horizon'
          description: For a model with `time`. The first has `probability`.
        score:
          type:
          - number
          - 'null'
          format: double
          description: Points, for a model with `points` or `scorecard`.
        grade:
          type:
          - string
          - 'null'
          description: For a model with `grades`.
        decision:
          oneOf:
          - $ref: '#/components/schemas/Decision'
            description: For a model with a `cutoff`.
          - type: 'null'
        log_odds:
          type:
          - number
          - 'null'
          format: double
        contributions:
          type:
          - object
          - 'null'
          description: By feature, against the training mean. They sum to `log_odds` less the model's `mean_log_odds`.
          additionalProperties:
            type: number
            format: double
          propertyNames:
            type: string
        reasons:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Reason'
          description: Up to four adverse contributions, worst first. Features that share a reason code are summed.
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/FieldWarning'
    Problem:
      allOf:
      - $ref: '#/components/schemas/Error'
      - type: object
        required:
        - status
        - title
        properties:
          status:
            type: integer
            format: int32
            minimum: 0
          title:
            type: string
          job:
            type:
            - string
            - 'null'
            description: The job that failed while the request waited.
      description: An RFC 9457 problem document.
      example:
        status: 422
        title: Unprocessable Entity
        code: invalid_record
        detail: '"income" is absent; check its spelling, and send null if the value is unknown'
        errors:
        - record: 0
          field: income
          message: is absent; check its spelling, and send null if the value is unknown
    Progress:
      type: object
      description: How far a fit has come.
      required:
      - iteration
      - loss
      properties:
        iteration:
          type: integer
          format: int64
          description: Updates so far.
          minimum: 0
        loss:
          type: number
          format: double
          description: The objective after them.
    RatedRows:
      type: string
      description: '`dataset` means the rows of `measured_on`.'
      enum:
      - training
      - validation
      - dataset
    Rates:
      type: object
      description: What cut-offs and grades do to some scored rows.
      required:
      - rows
      properties:
        rows:
          $ref: '#/components/schemas/RatedRows'
        cutoffs:
          type: array
          items:
            $ref: '#/components/schemas/CutoffPoint'
          description: At about every 5% of the rows, from the strictest. Lists leave it out.
        cutoff:
          oneOf:
          - $ref: '#/components/schemas/CutoffPoint'
            description: At the model's own cut-off.
          - type: 'null'
        grades:
          type: array
          items:
            $ref: '#/components/schemas/GradeTest'
    RawFile:
      type: string
      format: binary
      description: A table as CSV, JSON, NDJSON, Parquet, a workbook, or a SAS, SPSS or Stata file. It may be in a zip, gzip or zstd file.
    Reason:
      type: object
      required:
      - feature
      - contribution
      properties:
        feature:
          type: string
          description: Of features that share the code, the one that contributes most.
        code:
          type:
          - string
          - 'null'
          description: The lender's own, from `reason_codes`.
        contribution:
          type: number
          format: double
    Record:
      type: object
      description: Fields by name, in any order. Others are ignored, and an unknown value is null.
      additionalProperties: true
    ReviseOptions:
      type: object
      description: What to change. Whatever is left out stays as it is.
      properties:
        grades:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Grade'
          description: Risk grades, from the safest. `[]` removes them.
        cutoff:
          type:
          - number
          - 'null'
          format: double
          description: The decision is `approve` below this probability. `null` removes the cut-off.
        points:
          oneOf:
          - $ref: '#/components/schemas/Points'
            description: The scale of the score, by `base`, `odds` and `pdo`.
          - type: 'null'
        reason_codes:
          type:
          - object
          - 'null'
          description: By feature. These replace all of the old codes.
          additionalProperties:
            type: string
          propertyNames:
            type: string
        fields:
          type:
          - object
          - 'null'
          description: By input, a second name under which callers may send it. These replace all of the old ones.
          additionalProperties:
            type: string
          propertyNames:
            type: string
        calibrate:
          oneOf:
          - $ref: '#/components/schemas/CalibrateOptions'
            description: Moves the intercept until the mean probability on a dataset is its default rate, or another rate.
          - type: 'null'
        dataset:
          type:
          - string
          - 'null'
          description: A dataset to measure the new version on, by id or name. By default it is measured on its parent's rows.
        target:
          type:
          - string
          - 'null'
          description: The outcome's column in `dataset` and `calibrate`, where it is not the model's own target.
        positive:
          description: The label, or labels, of that column that mean default.
        negative:
          description: Those that mean repaid.
        weight:
          type:
          - boolean
          - 'null'
          description: '`false` leaves the rows of `dataset` unweighted, as in an evaluation.'
        as_of:
          type:
          - string
          - 'null'
          description: 'For a model with `time`: the day on which the outcomes in `dataset` were taken.'
        note:
          type:
          - string
          - 'null'
          description: Free text, shown in the history and the report.
        promote:
          type:
          - boolean
          - 'null'
          description: Whether the new version goes live. By default it does not.
        breaking:
          type:
          - boolean
          - 'null'
          description: 'With `promote`: it goes live even if it needs an input that the live version does not, or lacks one of its outputs.'
      additionalProperties: false
      example:
        cutoff: 0.2
        note: after the spring review
    Ridge:
      oneOf:
      - type: number
        format: double
      - $ref: '#/components/schemas/RidgeChoice'
    RidgeChoice:
      type: string
      enum:
      - cv
    RocPoint:
      type: object
      description: What refusing every probability of `threshold` or more would do.
      required:
      - threshold
      - fpr
      - tpr
      properties:
        threshold:
          type: number
          format: double
        fpr:
          type: number
          format: double
          description: The share of goods refused.
        tpr:
          type: number
          format: double
          description: The share of bads refused.
    Sampling:
      type: object
      required:
      - population_rate
      - training_rate
      properties:
        population_rate:
          type: number
          format: double
          description: The default rate of the population.
        training_rate:
          type: number
          format: double
          description: The default rate of the training rows, by weight.
    Scorecard:
      type: object
      properties:
        max_bins:
          type:
          - integer
          - 'null'
          description: Beside those for missing and special values. By default 10.
          minimum: 0
        min_bin_share:
          type:
          - number
          - 'null'
          format: double
          description: The least share of the rows in a bin. By default the evidence decides.
        min_iv:
          type:
          - number
          - 'null'
          format: double
          description: Features with less information value are dropped. By default, those that cannot be told from noise are.
        edges:
          type:
          - object
          - 'null'
          description: 'By number feature: your own edges, ascending.'
          additionalProperties:
            type: array
            items:
              type: number
              format: double
          propertyNames:
            type: string
        trend:
          type:
          - object
          - 'null'
          description: 'By number feature: how the default rate must move. By default the better of ascending and descending.'
          additionalProperties:
            $ref: '#/components/schemas/Trend'
          propertyNames:
            type: string
        special:
          type:
          - object
          - 'null'
          description: 'By feature: values that get a bin of their own, in place of the placeholders that would be found.'
          additionalProperties:
            type: array
            items:
              $ref: '#/components/schemas/Label'
          propertyNames:
            type: string
        groups:
          type:
          - object
          - 'null'
          description: 'By feature with levels: lists of levels that are one bin each. Other levels are binned as usual.'
          additionalProperties:
            type: array
            items:
              type: array
              items:
                $ref: '#/components/schemas/Label'
          propertyNames:
            type: string
        missing:
          type:
          - object
          - 'null'
          description: 'By feature, what a missing value scores: `own` (the default), `neutral` or `worst`.'
          additionalProperties:
            $ref: '#/components/schemas/MissingBin'
          propertyNames:
            type: string
        keep:
          type:
          - array
          - 'null'
          items:
            type: string
          description: Features that stay however weak they are.
        round:
          type:
          - boolean
          - 'null'
          description: Makes each bin's points whole. The probability is then the one that their sum gives.
      additionalProperties: false
    ScoredBatch:
      type: object
      required:
      - model
      - version
      - predictions
      properties:
        model:
          type: string
        version:
          type: integer
          format: int64
        predictions:
          type: array
          items:
            $ref: '#/components/schemas/Prediction'
          description: In the order of the records.
    ScoredRecord:
      allOf:
      - $ref: '#/components/schemas/Prediction'
      - type: object
        required:
        - model
        - version
        properties:
          model:
            type: string
          version:
            type: integer
            format: int64
    Segment:
      type: object
      description: The rows with one level of a column, or in one period.
      required:
      - name
      - rows
      - predicted
      properties:
        name:
          type: string
        rows:
          type: number
          format: double
          description: Those with a known outcome, by frequency weight. In a dataset without outcomes, all of them.
        defaults:
          type:
          - number
          - 'null'
          format: double
        observed:
          type:
          - number
          - 'null'
          format: double
          description: The default rate.
        predicted:
          type: number
          format: double
          description: The mean probability.
        auc:
          type:
          - number
          - 'null'
          format: double
          description: Null unless the segment has both classes.
        p_value:
          type:
          - number
          - 'null'
          format: double
          description: Of Jeffreys' test. A small one says that the segment defaulted more than predicted.
        psi:
          type:
          - number
          - 'null'
          format: double
          description: Of the score, against the training rows. Null under 500 rows.
        approval_rate:
          type:
          - number
          - 'null'
          format: double
          description: For a model with a cut-off. Rows without an outcome count too.
        approval_ratio:
          type:
          - number
          - 'null'
          format: double
          description: 'To the reference''s approval rate: the adverse-impact ratio.'
        contributions:
          type: object
          description: By feature, how far its mean log-odds lie above the reference's.
          additionalProperties:
            type: number
            format: double
          propertyNames:
            type: string
    ShadowReport:
      type: object
      description: How a shadow has answered the live traffic, on all replicas. It is at most 10 seconds behind.
      required:
      - model
      - version
      - live
      - since
      - records
      - refused
      - refused_fields
      - dropped
      - mean_probability
      properties:
        model:
          type: string
        version:
          type: integer
          format: int64
        live:
          type: integer
          format: int64
          description: The version that it is compared with.
        since:
          type: string
          description: RFC 3339.
        records:
          type: integer
          format: int64
          description: The records that it was given.
          minimum: 0
        refused:
          type: integer
          format: int64
          description: Those of them that it could not score.
          minimum: 0
        refused_fields:
          type: object
          description: By field, how many were refused for it.
          additionalProperties:
            type: integer
            format: int64
            minimum: 0
          propertyNames:
            type: string
        dropped:
          type: integer
          format: int64
          description: Further records that it was not given, since that would have delayed callers.
          minimum: 0
        mean_probability:
          $ref: '#/components/schemas/MeanProbabilities'
        decisions:
          oneOf:
          - $ref: '#/components/schemas/ChangedDecisions'
            description: Null unless both versions have a cut-off.
          - type: 'null'
    ShadowTarget:
      type: object
      required:
      - version
      properties:
        version:
          type: integer
          format: int64
        note:
          type:
          - string
          - 'null'
          description: Why, for the history.
      additionalProperties: false
      example:
        version: 2
    Sign:
      type: string
      enum:
      - positive
      - negative
    Solver:
      type: string
      description: How each step is chosen. All reach the same optimum.
      enum:
      - auto
      - gd
      - lbfgs
      - newton
    Stability:
      type: object
      required:
      - status
      properties:
        psi:
          type:
          - number
          - 'null'
          format: double
          description: The population stability index; null under 500 rows.
        status:
          $ref: '#/components/schemas/DriftStatus'
        bands:
          type: array
          items:
            $ref: '#/components/schemas/BandShares'
          description: Under 10 rows, only an admin key gets them.
    Summary:
      type: object
      description: A dataset's shape and columns.
      required:
      - rows
      - notes
      - columns
      properties:
        rows:
          type: integer
          format: int64
          description: Data rows.
          minimum: 0
        notes:
          type: array
          items:
            type: string
          description: What was skipped or assumed while reading.
        missing_tokens:
          type: array
          items:
            type: string
          description: The upload's `missing=` tokens.
        decimal:
          oneOf:
          - $ref: '#/components/schemas/Mark'
            description: The decimal mark, where the file or the upload settled it.
          - type: 'null'
        columns:
          type: array
          items:
            $ref: '#/components/schemas/Column'
          description: In the file's order.
    Swap:
      type: object
      required:
      - rows
      properties:
        rows:
          type: number
          format: double
          description: By weight, with an outcome or without.
        observed:
          type:
          - number
          - 'null'
          format: double
          description: The default rate. Null unless 10 of the rows have an outcome.
    Swaps:
      type: object
      description: Whom two versions approve, each by its own cut-off.
      required:
      - both_approve
      - only_this
      - only_other
      - both_decline
      properties:
        both_approve:
          $ref: '#/components/schemas/Swap'
        only_this:
          $ref: '#/components/schemas/Swap'
        only_other:
          $ref: '#/components/schemas/Swap'
        both_decline:
          $ref: '#/components/schemas/Swap'
    Target:
      type: object
      description: A column of outcomes, and what its labels mean.
      required:
      - column
      - positive
      - negative
      properties:
        column:
          type: string
        positive:
          type: array
          items:
            type: string
          description: The labels that are Y=1.
        negative:
          type: array
          items:
            type: string
          description: The labels that are Y=0.
    TensorMetadata:
      type: object
      required:
      - name
      - datatype
      - shape
      properties:
        name:
          type: string
        datatype:
          type: string
        shape:
          type: array
          items:
            type: integer
            format: int64
    TermCurve:
      type: object
      required:
      - name
      - points
      properties:
        name:
          type: string
        points:
          type: array
          items:
            $ref: '#/components/schemas/TermPoint'
    TermPoint:
      type: object
      description: The share of some loans that default within `months`.
      required:
      - months
      - predicted
      - observed
      - std_error
      properties:
        months:
          type: integer
          format: int32
          minimum: 0
        predicted:
          type: number
          format: double
        observed:
          type: number
          format: double
        std_error:
          type: number
          format: double
          description: Of `observed`, if the model is right.
    TermStructure:
      type: object
      description: Predicted and observed defaults by a loan's age, as far as the loans were watched.
      required:
      - overall
      - by_risk
      properties:
        overall:
          $ref: '#/components/schemas/TermCurve'
        by_risk:
          type: array
          items:
            $ref: '#/components/schemas/TermCurve'
          description: The loans in three groups, from the safest, that each expect a third of the defaults.
        by_grade:
          type: array
          items:
            $ref: '#/components/schemas/TermCurve'
        vintages:
          type: array
          items:
            $ref: '#/components/schemas/Vintage'
          description: Where the loans' first days and the months of their defaults are known.
    TimeOptions:
      type: object
      description: Which columns say how long each loan was watched. Give `start` with `as_of`, or `observed`.
      properties:
        start:
          type:
          - string
          - 'null'
          description: The column of each loan's first day.
        as_of:
          type:
          - string
          - 'null'
          description: The day on which the outcomes were taken, such as `2025-01-15`.
        observed:
          type:
          - string
          - 'null'
          description: A column of the months for which each loan was watched.
        defaulted_at:
          type:
          - string
          - 'null'
          description: A column with the date of the default, or its month. Without it the target means "defaulted so far".
        horizons:
          type:
          - array
          - 'null'
          items:
            type: integer
            format: int32
            minimum: 0
          description: Up to 60 numbers of months, in rising order. By default 12.
      additionalProperties: false
    Timing:
      type: object
      description: How the log-odds rise with a loan's age. The model's intercept is that of the first horizon.
      required:
      - horizons
      - first_month
      - shifts
      properties:
        horizons:
          type: array
          items:
            type: integer
            format: int32
            minimum: 0
          description: In months.
        first_month:
          type: integer
          format: int32
          description: No training loan defaulted before this month.
          minimum: 0
        shifts:
          type: array
          items:
            type: number
            format: double
          description: 'For each month from that one on: what to add to the log-odds for a default by its end.'
    Trend:
      type: string
      description: How the default rate must move from bin to bin.
      enum:
      - ascending
      - descending
      - peak
      - valley
    Unseen:
      type: string
      description: What happens to a level that training did not have, or a null where it had none.
      enum:
      - reject
      - average
    Validation:
      type: object
      description: Give one of `holdout`, `folds`, `dataset`, or `column` with `from`.
      properties:
        holdout:
          type:
          - number
          - 'null'
          format: double
          description: The share of each class that is kept out of training.
        folds:
          type:
          - integer
          - 'null'
          format: int64
          description: Cross-validates on this many folds, from 2 to 100. The stored model uses all rows.
          minimum: 0
        seed:
          type:
          - integer
          - 'null'
          format: int64
          description: Decides the split of `holdout` and `folds`. By default 0.
          minimum: 0
        dataset:
          type:
          - string
          - 'null'
          description: Another dataset.
        sampled:
          type:
          - boolean
          - 'null'
          description: |-
            Under `population_rate`: whether that dataset was sampled as the training data was. By default its default rate
            decides.
        where:
          type:
          - string
          - 'null'
          description: A SQL condition that chooses that dataset's rows, in place of the fit's `where`.
        column:
          type:
          - string
          - 'null'
          description: A date or number column, by which later rows are kept out of training.
        from:
          oneOf:
          - $ref: '#/components/schemas/Label'
            description: The first date or number that is kept out.
          - type: 'null'
      additionalProperties: false
    ValueLabel:
      type: object
      description: What a file calls one of its numbers.
      required:
      - code
      - label
      properties:
        code:
          type: number
          format: double
        label:
          type: string
    Verdict:
      type: object
      required:
      - status
      - checks
      properties:
        status:
          $ref: '#/components/schemas/CheckStatus'
          description: '`fail` if a check fails, `pass` if every check ran and passed, and otherwise `review`.'
        checks:
          type: array
          items:
            $ref: '#/components/schemas/Check'
    Version:
      allOf:
      - $ref: '#/components/schemas/Model'
      - type: object
        required:
        - name
        - version
        - aliases
        - created_at
        properties:
          name:
            type: string
          version:
            type: integer
            format: int64
          aliases:
            type: array
            items:
              type: string
          created_at:
            type: string
            description: RFC 3339.
      description: A model in the registry.
    Vintage:
      type: object
      description: The loans that began in one year or quarter.
      required:
      - name
      - observed
      properties:
        name:
          type: string
        observed:
          type: array
          items:
            type: number
            format: double
          description: The share that had defaulted by the end of month 1, 2 and so on, by Kaplan and Meier's estimate.
    Wanted:
      type: object
      required:
      - name
      properties:
        name:
          type: string
        parameters:
          oneOf:
          - $ref: '#/components/schemas/BinaryChoice'
          - type: 'null'
    Warned:
      type: object
      required:
      - rows_with_warnings
      properties:
        rows_with_warnings:
          type: integer
          format: int64
          description: Rows that had an unseen value, or a number far outside the training range.
          minimum: 0
    Warning:
      type: object
      required:
      - code
      - features
      - message
      properties:
        code:
          $ref: '#/components/schemas/WarningCode'
        features:
          type: array
          items:
            type: string
        message:
          type: string
          description: What was found, and what to do about it.
    WarningCode:
      type: string
      enum:
      - leak
      - not_converged
      - separation
      - collinear
      - placeholder
      - not_linear
      - heavy_weights
      - strong_feature
      - no_signal
      - overfit
      - repeated_rows
      - unseasoned
      - selection
      - small_sample
      - no_reason_code
      - protected_attribute
      - proxy_attribute
      - elderly_penalised
      - training_rows
      - filter_not_applied
    WeightKind:
      type: string
      description: What a row's weight says.
      enum:
      - count
      - sample
  securitySchemes:
    key:
      type: http
      scheme: bearer
tags:
- name: Datasets
  description: Training data and other tables.
- name: Fitting
  description: Fits run as background jobs.
- name: Scoring
  description: Probabilities for records and files.
- name: Registry
  description: Immutable versions, and the aliases that point at them.
- name: Monitoring
  description: How a model does on other data and on live traffic.
- name: Decision log
  description: What each customer was told, and what became of them. It needs an admin key.
- name: Exchange
  description: Models in and out.
- name: Inference protocol
  description: Open Inference Protocol v2 over REST, with the binary tensor extension.
- name: Service
  description: Probes and metrics.
