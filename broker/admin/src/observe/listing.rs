//! Which brokers are asked to list the topics.
//!
//! Each broker lists every partition, from its own copy of the metadata, and a copy may be stale. So a small cluster has
//! all its brokers asked, and a replica counts as in sync only if they all agree. In a large one that would cost brokers
//! times partitions. There each look asks the next few in turn: from different racks, since a rack can be cut off from
//! the controllers as a whole, and one for each opinion on which brokers are alive, since one of those is stale.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use futures_util::future::join_all;
use kafconf_planner::NodeId;
use kafka_protocol::messages::MetadataRequest;
use kafka_protocol::messages::metadata_response::MetadataResponseTopic;

use super::Look;
use super::brokers::View;
use crate::admin::PATIENCE;
use crate::{Admin, Error, PROBE_NAME};

/// As many brokers are asked as list this many partitions together, about 4 MB.
const PARTITIONS_PER_LOOK: usize = 100_000;
/// No broker's word is taken alone.
const FEWEST_ASKED: usize = 2;
const MOST_OPINIONS: usize = 4;
/// One round may learn the cluster's size, and one may replace a broker that fails.
const ROUNDS: usize = 3;

/// The topics as one broker lists them.
pub(super) type Listing = Vec<MetadataResponseTopic>;

impl Admin {
    /// A broker that is asked in vain counts as silent, and leaves `views`.
    pub(super) async fn list_topics(&self, look: &mut Look, views: &mut Vec<View>) -> Vec<Listing> {
        let (turn, mut partitions) = {
            let mut memory = self.memory();
            memory.listing_turn = memory.listing_turn.wrapping_add(1);
            (memory.listing_turn, memory.partitions)
        };
        let opinions: BTreeSet<_> = views.iter().map(View::alive).collect();
        let fewest = opinions.len().clamp(FEWEST_ASKED, MOST_OPINIONS);
        let mut unasked = in_order_of_asking(views, turn);
        let (mut listings, mut failures) = (Vec::new(), BTreeMap::<NodeId, Error>::new());
        for _ in 0..ROUNDS {
            let affordable = partitions.map_or(0, |partitions| PARTITIONS_PER_LOOK / partitions.max(1));
            let wanted = affordable.max(fewest).saturating_sub(listings.len()).min(unasked.len());
            let asked: Vec<&View> = unasked.drain(..wanted).collect();
            for (view, reply) in asked.iter().zip(join_all(asked.iter().map(|view| self.listing_of(view))).await) {
                match reply {
                    Ok(listing) => listings.push(listing),
                    Err(error) => {
                        look.silent.insert(view.id, (view.address.clone(), error.to_string()));
                        failures.insert(view.id, error);
                    }
                }
            }
            partitions = listings.iter().map(count_partitions).max().or(partitions);
        }
        self.memory().partitions = partitions;

        // Where every broker has been asked, those that failed are silent, and that says it all.
        if listings.len() < fewest
            && !unasked.is_empty()
            && let Some(error) = failures.values().next()
        {
            look.gap("list the topics", error);
        }
        views.retain(|view| !failures.contains_key(&view.id));
        listings
    }

    /// The probe's topic is left out here, so that it raises no risk, closes no gate and counts nowhere.
    async fn listing_of(&self, broker: &View) -> Result<Listing, Error> {
        let request = MetadataRequest::default().with_topics(None).with_allow_auto_topic_creation(false);
        let mut topics = self.pool.call(&broker.address, &request, PATIENCE).await?.topics;
        topics.retain(|topic| topic.name.as_ref().is_none_or(|name| name.as_str() != PROBE_NAME));
        Ok(topics)
    }
}

fn count_partitions(listing: &Listing) -> usize {
    listing.iter().map(|topic| topic.partitions.len()).sum()
}

/// From the broker whose turn it is: first one of each opinion, then one of each rack, then the next of each rack.
fn in_order_of_asking(views: &[View], turn: usize) -> VecDeque<&View> {
    let (mut opinions, mut racks) = (BTreeSet::new(), BTreeMap::new());
    let mut ranked = Vec::new();
    for view in views.iter().cycle().skip(turn % views.len().max(1)).take(views.len()) {
        let repeats_opinion = !opinions.insert(view.alive());
        let earlier_in_rack: &mut usize = racks.entry(view.rack()).or_default();
        ranked.push(((repeats_opinion, *earlier_in_rack), view));
        *earlier_in_rack += 1;
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, view)| view).collect()
}
