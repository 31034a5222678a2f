//! The best chain of joins between two tables.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

const SURE: u32 = 10;
const UNSURE: u32 = 12;
/// Up to a table that both refer to, and down again, pairs each row with every other that shares it: customers with the
/// suppliers of their nation. Two more joins through what really connects them are better.
const THROUGH_A_PARENT: u32 = 30;

#[derive(Clone)]
pub struct Edge<Node, Join> {
    pub to: Node,
    /// It leads to the table that is referred to.
    pub goes_up: bool,
    pub is_sure: bool,
    pub join: Join,
}

/// It looks at the edges of no more than `most` tables. Of equal paths it gives the one whose edges came first.
pub fn shortest<Node: Copy + Ord, Join: Clone, Error>(
    (start, goal): (Node, Node),
    most: usize,
    mut edges: impl FnMut(Node) -> Result<Vec<Edge<Node, Join>>, Error>,
) -> Result<Option<Vec<Edge<Node, Join>>>, Error> {
    // Each edge that has been reached, with the place of the one before it.
    let mut reached = Vec::<(Edge<Node, Join>, Option<usize>)>::new();
    let (mut queue, mut settled) = (BinaryHeap::from([Reverse((0, None::<usize>))]), BTreeSet::new());
    while let Some(Reverse((cost, last))) = queue.pop() {
        let (node, came_up) = last.map_or((start, false), |at| (reached[at].0.to, reached[at].0.goes_up));
        if node == goal && last.is_some() {
            let places = std::iter::successors(last, |at| reached[*at].1);
            return Ok(Some(
                Vec::from_iter(places).into_iter().rev().map(|at| reached[at].0.clone()).collect(),
            ));
        }
        if settled.len() == most || !settled.insert((node, came_up)) {
            continue;
        }
        // A table is joined to itself only by a key of its own.
        for edge in edges(node)?.into_iter().filter(|own| (own.to == node) == (start == goal)) {
            let detour = if came_up && !edge.goes_up { THROUGH_A_PARENT } else { 0 };
            queue.push(Reverse((
                cost + detour + if edge.is_sure { SURE } else { UNSURE },
                Some(reached.len()),
            )));
            reached.push((edge, last));
        }
    }
    Ok(None)
}
