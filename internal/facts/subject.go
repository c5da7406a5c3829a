package facts

// SubjectKind is the kind of object that is judged.
type SubjectKind string

// The kinds that the gate judges.
const (
	SubscriptionSubject  SubjectKind = "Subscription"
	InstallPlanSubject   SubjectKind = "InstallPlan"
	CatalogSourceSubject SubjectKind = "CatalogSource"
	OperatorGroupSubject SubjectKind = "OperatorGroup"
)

// Subject names the object that is judged.
type Subject struct {
	Kind            SubjectKind
	Namespace, Name string
}
