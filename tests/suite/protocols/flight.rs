//! Flight's calls that the drivers do not make.

use arrow::array::AsArray;
use arrow_flight::sql::{CommandStatementQuery, ProstMessageExt};
use arrow_flight::{CancelFlightInfoRequest, FlightClient, FlightDescriptor, FlightInfo};
use futures::TryStreamExt;
use prost::Message;
use serde_json::json;
use tokio::runtime::Runtime;
use tonic::transport::Endpoint;
use vlake_tests::{Gateway, assert_has, eventually};

use super::{address, lake, lake_and_jwt};

async fn client(gateway: &Gateway, token: &str) -> FlightClient {
    let endpoint = Endpoint::from_shared(format!("http://{}", address(gateway, "Flight SQL"))).unwrap();
    let mut client = FlightClient::new(endpoint.connect().await.unwrap());
    client.add_header("authorization", &format!("Bearer {token}")).unwrap();
    client
}

async fn info(client: &mut FlightClient, sql: &str) -> FlightInfo {
    let command = CommandStatementQuery { query: sql.into(), transaction_id: None };
    client.get_flight_info(FlightDescriptor::new_cmd(command.as_any().encode_to_vec())).await.unwrap()
}

#[test]
fn a_ticket_carries_no_rights_and_only_its_reader_cancels_it() {
    let (database, gateway) = lake("CREATE VIEW slow AS SELECT 1 AS n FROM pg_sleep(600)");
    let (runtime, other) = (Runtime::new().unwrap(), gateway.user("other"));
    let [mut own, mut other] =
        [&gateway.token, &other.token].map(|token| runtime.block_on(client(&gateway, token)));
    let info = runtime.block_on(info(&mut own, "SELECT n FROM db.slow"));
    let ticket = info.endpoint[0].ticket.clone().unwrap();
    assert_eq!(gateway.each("/v1/queries", "state"), json!([]));
    assert_has(&runtime.block_on(other.do_get(ticket.clone())).unwrap_err().to_string(), &["does not exist"]);

    let batches = runtime.block_on(own.do_get(ticket)).unwrap();
    eventually("the source runs it", || !database.running("slow").is_empty());
    runtime.block_on(other.cancel_flight_info(CancelFlightInfoRequest::new(info.clone()))).unwrap();
    assert_eq!(gateway.each("/v1/queries?user=admin", "state"), json!(["running"]));
    runtime.block_on(own.cancel_flight_info(CancelFlightInfoRequest::new(info))).unwrap();
    assert_has(
        &runtime.block_on(batches.try_collect::<Vec<_>>()).unwrap_err().to_string(),
        &["was cancelled"],
    );
    eventually("the source has stopped", || database.running("slow").is_empty());
    assert_eq!(gateway.each("/v1/queries?user=admin", "state"), json!(["cancelled"]));
}

#[test]
fn a_providers_jwt_serves_as_the_credential() {
    let (_database, gateway, jwt) = lake_and_jwt();
    let batches: Vec<_> = Runtime::new().unwrap().block_on(async {
        let mut client = client(&gateway, &jwt).await;
        let ticket = info(&mut client, "SELECT site FROM db.t").await.endpoint[0].ticket.clone().unwrap();
        client.do_get(ticket).await.unwrap().try_collect().await.unwrap()
    });
    let sites = batches.iter().flat_map(|batch| batch.column(0).as_string::<i32>());
    assert_eq!(Vec::from_iter(sites), [Some("north")]);
}
