//! The methods of rpclab.Stack.

use std::iter;

use stacks::checksum::Checksum;
use tokio_stream::StreamExt;
use tonic::{Request, Response, Status, Streaming, codegen::BoxStream};

use crate::pb::{Buyer, EchoMessage, Record, RecordReply, stack_server::Stack};

const SERVER_STREAM_LENGTH: usize = 10;

type Reply<T> = Result<Response<T>, Status>;

pub struct Service;

/// Reads every field of a record.
fn read(record: &Record) -> u32 {
    let nobody = Buyer::default();
    let buyer = record.buyer.as_ref().unwrap_or(&nobody);
    let mut sum = Checksum::EMPTY
        .int(record.id)
        .time(record.time.unwrap_or_default());
    sum = sum.text(&buyer.name).int(buyer.account).map(&record.tags);
    for item in &record.items {
        sum = sum.text(&item.sku).int(item.count.into());
        sum = sum.text(&item.title).int(item.cents);
    }
    sum.text(&record.note).0
}

fn answer(record: Record) -> RecordReply {
    RecordReply {
        checksum: read(&record),
        record: Some(record),
    }
}

#[tonic::async_trait]
impl Stack for Service {
    type ServerStreamStream = BoxStream<RecordReply>;
    type BidiStreamStream = BoxStream<RecordReply>;

    async fn echo(&self, request: Request<EchoMessage>) -> Reply<EchoMessage> {
        Ok(Response::new(request.into_inner()))
    }

    async fn record(&self, request: Request<Record>) -> Reply<RecordReply> {
        Ok(Response::new(answer(request.into_inner())))
    }

    async fn server_stream(&self, request: Request<Record>) -> Reply<Self::ServerStreamStream> {
        let records = iter::repeat_n(request.into_inner(), SERVER_STREAM_LENGTH);
        let replies = tokio_stream::iter(records.map(answer).map(Ok));
        Ok(Response::new(Box::pin(replies)))
    }

    async fn client_stream(&self, request: Request<Streaming<Record>>) -> Reply<RecordReply> {
        let mut records = request.into_inner();
        let mut reply = RecordReply::default();
        while let Some(record) = records.message().await? {
            reply.checksum = reply.checksum.wrapping_add(read(&record));
            reply.record = Some(record);
        }
        if reply.record.is_none() {
            return Err(Status::invalid_argument("the stream carried no record"));
        }
        Ok(Response::new(reply))
    }

    async fn bidi_stream(
        &self,
        request: Request<Streaming<Record>>,
    ) -> Reply<Self::BidiStreamStream> {
        let replies = request.into_inner().map(|record| record.map(answer));
        Ok(Response::new(Box::pin(replies)))
    }
}
