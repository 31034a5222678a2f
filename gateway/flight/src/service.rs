//! Flight's calls. The library's own Flight SQL service has no `GetSchema`, and would authenticate in thirty places.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::Schema;
use arrow::ipc::writer::IpcWriteOptions;
use arrow_flight::decode::FlightRecordBatchStream;
use arrow_flight::flight_service_server::FlightService;
use arrow_flight::sql::{
    ActionCancelQueryRequest, ActionCancelQueryResult, ActionCreatePreparedStatementRequest,
    ActionCreatePreparedStatementResult, Any, Command, DoPutPreparedStatementResult, ProstMessageExt,
    TicketStatementQuery,
};
use arrow_flight::{
    Action, ActionType, CancelFlightInfoRequest, CancelFlightInfoResult, CancelStatus, Criteria, Empty,
    FlightData, FlightDescriptor, FlightEndpoint, FlightInfo, HandshakeRequest, HandshakeResponse,
    IpcMessage, PollInfo, PutResult, SchemaAsIpc, SchemaResult, Ticket,
};
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use prost::Message;
use prost::bytes::Bytes;
use tonic::metadata::MetadataMap;
use tonic::{Request, Response, Status, Streaming};
use uuid::Uuid;
use vlake_lake::{Lake, Rows, Session};

use crate::calls::{self, Result, internal, invalid, status};
use crate::metadata;
use crate::statement::{Statement, parameter_schema};
use crate::streams::{Messages, as_sent, encoded, one};

const PREPARE: &str = "CreatePreparedStatement";
const CLOSE: &str = "ClosePreparedStatement";
const CANCEL: &str = "CancelFlightInfo";
const CANCEL_QUERY: &str = "CancelQuery";

/// The query of each ticket that is being read, by its user and its run.
type Runs = Arc<Mutex<HashMap<(Uuid, Uuid), Uuid>>>;

pub struct Service {
    lake: Arc<Lake>,
    runs: Runs,
}

struct Enrolled(Runs, (Uuid, Uuid));

impl Drop for Enrolled {
    fn drop(&mut self) {
        self.0.lock().remove(&self.1);
    }
}

fn command(bytes: &[u8]) -> Result<Command> {
    Command::try_from(Any::decode(bytes).map_err(|_| invalid("this is no Flight SQL command"))?)
        .map_err(invalid)
}

fn body<T: ProstMessageExt>(action: &Action) -> Result<T> {
    let unpacked = Any::decode(&*action.body).ok().and_then(|any| any.unpack().ok()?);
    unpacked.ok_or_else(|| invalid(format!("the body of {} is malformed", action.r#type)))
}

fn ipc(schema: &Schema) -> Result<Bytes> {
    IpcMessage::try_from(SchemaAsIpc::new(schema, &IpcWriteOptions::default()))
        .map(|own| own.0)
        .map_err(internal)
}

/// `None` for a command that asks for metadata.
fn statement(command: &Command, headers: &MetadataMap) -> Result<Option<Statement>> {
    Ok(Some(match command {
        Command::CommandStatementQuery(own) => {
            Statement::new(own.query.clone(), calls::header(headers, "database"))
        }
        Command::CommandPreparedStatementQuery(own) => Statement::read(&own.prepared_statement_handle)?,
        Command::TicketStatementQuery(own) => Statement::read(&own.statement_handle)?,
        _ => return Ok(None),
    }))
}

impl Service {
    pub fn new(lake: Arc<Lake>) -> Self {
        Self { lake, runs: Runs::default() }
    }

    async fn session(&self, headers: &MetadataMap) -> Result<Session> {
        Ok(self
            .lake
            .authenticate(&calls::token(headers)?)
            .await
            .map_err(status)?
            .over("flight")
            .traced(calls::header(headers, "traceparent")))
    }

    async fn prepare(&self, session: &Session, statement: Statement) -> Result<Vec<u8>> {
        let described = session.describe(statement.question()).await.map_err(status)?;
        let prepared = ActionCreatePreparedStatementResult {
            prepared_statement_handle: statement.handle()?.into(),
            dataset_schema: ipc(&as_sent(described.schema))?,
            parameter_schema: ipc(&parameter_schema(described.params))?,
        };
        Ok(prepared.as_any().encode_to_vec())
    }

    /// A ticket that is not being read has nothing running.
    fn cancel(&self, session: &Session, info: Option<FlightInfo>) -> Result<i32> {
        for ticket in info.into_iter().flat_map(|info| info.endpoint).filter_map(|endpoint| endpoint.ticket) {
            if let Some(own) = statement(&command(&ticket.ticket)?, &MetadataMap::new())?
                && let Some(id) = self.runs.lock().get(&(session.caller().id, own.run))
            {
                session.interrupt(*id, "the query was cancelled");
            }
        }
        Ok(CancelStatus::Cancelled.into())
    }
}

#[tonic::async_trait]
impl FlightService for Service {
    type HandshakeStream = Messages<HandshakeResponse>;
    type ListFlightsStream = Messages<FlightInfo>;
    type DoGetStream = Messages<FlightData>;
    type DoPutStream = Messages<PutResult>;
    type DoExchangeStream = Messages<FlightData>;
    type DoActionStream = Messages<arrow_flight::Result>;
    type ListActionsStream = Messages<ActionType>;

    /// The token itself comes back as the bearer, so that revoking it ends the client's rights at once.
    async fn handshake(
        &self,
        request: Request<Streaming<HandshakeRequest>>,
    ) -> Result<Response<Self::HandshakeStream>> {
        let (headers, ..) = request.into_parts();
        self.session(&headers).await?;
        let mut response = Response::new(one(HandshakeResponse::default()));
        response
            .metadata_mut()
            .insert("authorization", format!("Bearer {}", calls::token(&headers)?).parse().map_err(invalid)?);
        Ok(response)
    }

    async fn get_flight_info(&self, request: Request<FlightDescriptor>) -> Result<Response<FlightInfo>> {
        let (session, descriptor) = (self.session(request.metadata()).await?, request.get_ref());
        let command = command(&descriptor.cmd)?;
        let (schema, ticket) = match statement(&command, request.metadata())? {
            Some(mut own) => {
                own.run = Uuid::new_v4();
                let ticket = TicketStatementQuery { statement_handle: own.handle()?.into() };
                (
                    session.columns(own.question()).await.map_err(status)?,
                    ticket.as_any().encode_to_vec().into(),
                )
            }
            None => (metadata::answer(command, None)?.schema(), descriptor.cmd.clone()),
        };
        let info = FlightInfo::new().try_with_schema(&as_sent(schema)).map_err(internal)?;
        let endpoint = FlightEndpoint::new().with_ticket(Ticket::new(ticket));
        Ok(Response::new(info.with_endpoint(endpoint).with_descriptor(descriptor.clone())))
    }

    async fn get_schema(&self, request: Request<FlightDescriptor>) -> Result<Response<SchemaResult>> {
        let (session, command) = (self.session(request.metadata()).await?, command(&request.get_ref().cmd)?);
        let schema = match statement(&command, request.metadata())? {
            Some(own) => session.describe(own.question()).await.map_err(status)?.schema,
            None => metadata::answer(command, None)?.schema(),
        };
        Ok(Response::new(SchemaResult { schema: ipc(&as_sent(schema))? }))
    }

    async fn do_get(&self, request: Request<Ticket>) -> Result<Response<Self::DoGetStream>> {
        let (session, command) =
            (self.session(request.metadata()).await?, command(&request.get_ref().ticket)?);
        let Some(statement) = statement(&command, request.metadata())? else {
            let batch = session
                .blocking(|session| Ok(metadata::answer(command, Some(session))))
                .await
                .map_err(status)??;
            return Ok(Response::new(encoded(batch.schema(), one(batch))));
        };
        let Rows { schema, answer } = session.query(statement.question()).await.map_err(status)?;
        let enrolled = Enrolled(self.runs.clone(), (session.caller().id, statement.run));
        self.runs.lock().insert(enrolled.1, answer.id);
        let batches = answer.items.map_err(move |error| {
            let _while_it_is_read = &enrolled;
            status(error)
        });
        let mut response = Response::new(encoded(schema, batches));
        response.metadata_mut().insert("x-vlake-query-id", answer.id.to_string().parse().map_err(internal)?);
        Ok(response)
    }

    /// Binds a prepared statement's parameters, and gives the handle that has them.
    async fn do_put(&self, request: Request<Streaming<FlightData>>) -> Result<Response<Self::DoPutStream>> {
        let (headers, _, mut messages) = request.into_parts();
        self.session(&headers).await?;
        let first = messages.message().await?.unwrap_or_default();
        let Command::CommandPreparedStatementQuery(prepared) =
            command(&first.flight_descriptor.clone().unwrap_or_default().cmd)?
        else {
            return Err(invalid(
                "an update is refused, since SQL here is read-only; run a SELECT as a query",
            ));
        };
        let (mut statement, mut rows) = (Statement::read(&prepared.prepared_statement_handle)?, 0);
        let messages =
            one(first).chain(messages).try_filter(|own| std::future::ready(!own.data_header.is_empty()));
        let mut batches = FlightRecordBatchStream::new_from_flight_data(messages.err_into());
        while let Some(batch) = batches.try_next().await.map_err(invalid)? {
            rows += batch.num_rows();
            match (rows, batch.num_rows()) {
                (2.., _) => return Err(invalid("a query takes one row of parameters")),
                (_, 1) => statement.bind(&batch)?,
                _ => {}
            }
        }
        let bound =
            DoPutPreparedStatementResult { prepared_statement_handle: Some(statement.handle()?.into()) };
        Ok(Response::new(one(PutResult { app_metadata: bound.encode_to_vec().into() })))
    }

    async fn do_action(&self, request: Request<Action>) -> Result<Response<Self::DoActionStream>> {
        let (session, action) = (self.session(request.metadata()).await?, request.get_ref());
        let answer = match action.r#type.as_str() {
            PREPARE => {
                let ActionCreatePreparedStatementRequest { query, .. } = body(action)?;
                self.prepare(&session, Statement::new(query, calls::header(request.metadata(), "database")))
                    .await?
            }
            CLOSE => return Ok(Response::new(stream::empty().boxed())),
            CANCEL => {
                let info = CancelFlightInfoRequest::decode(&*action.body).map_err(invalid)?.info;
                CancelFlightInfoResult { status: self.cancel(&session, info)? }.encode_to_vec()
            }
            CANCEL_QUERY => {
                let info =
                    FlightInfo::decode(body::<ActionCancelQueryRequest>(action)?.info).map_err(invalid)?;
                ActionCancelQueryResult { result: self.cancel(&session, Some(info))? }
                    .as_any()
                    .encode_to_vec()
            }
            _ => return Err(Status::unimplemented("the gateway has no such action; ListActions names them")),
        };
        Ok(Response::new(one(arrow_flight::Result { body: answer.into() })))
    }

    async fn list_actions(&self, request: Request<Empty>) -> Result<Response<Self::ListActionsStream>> {
        self.session(request.metadata()).await?;
        let action = |name: &str| {
            Ok(ActionType { r#type: name.into(), description: "As Flight SQL defines it".into() })
        };
        Ok(Response::new(stream::iter([PREPARE, CLOSE, CANCEL, CANCEL_QUERY].map(action)).boxed()))
    }

    async fn list_flights(&self, _request: Request<Criteria>) -> Result<Response<Self::ListFlightsStream>> {
        Err(Status::unimplemented("list the tables with Flight SQL's GetTables"))
    }

    async fn poll_flight_info(&self, _request: Request<FlightDescriptor>) -> Result<Response<PollInfo>> {
        Err(Status::unimplemented("use GetFlightInfo, which does not wait for the query"))
    }

    async fn do_exchange(
        &self,
        _request: Request<Streaming<FlightData>>,
    ) -> Result<Response<Self::DoExchangeStream>> {
        Err(Status::unimplemented("Flight SQL has no exchanges"))
    }
}
